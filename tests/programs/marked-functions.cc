/* Functions of every awkward kind for DETSHIM_MARKERS to turn into regions, with a plugin
 * (argv[1]). It checks their results itself. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

/* Each call must stay a call of the very function. */
#if defined(__clang__)
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa))
#endif

static volatile int sum;

#ifdef PLUGIN
namespace marked
{
KEPT static void in_plugin()
{
    sum = sum + 1;
}
} // namespace marked

extern "C" int entry()
{
    for (int i = 0; i < 4; i++)
        marked::in_plugin();
    return sum;
}
#else
static jmp_buf back;

struct Pair {
    long first, second;
};

namespace marked
{
KEPT static long stack_arguments(long a, long b, long c, long d, long e, long f, long g, long h,
                                 long i, long j)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

KEPT static long double variadic(int count, ...) // NOLINT(cert-dcl50-cpp): under test
{
    long double total = 0;
    va_list values;
    va_start(values, count);
    while (count--)
        total += va_arg(values, double);
    va_end(values);
    return total;
}

KEPT static Pair two_results(long value)
{
    return {value + 1, value + 2};
}

KEPT static void empty()
{
}

KEPT static int recursive(int depth)
{
    if (depth)
        sum = recursive(depth - 1) + 1;
    return depth ? sum : 0;
}

KEPT static double tail_callee(double value)
{
    return value * 2;
}

KEPT static double tail_caller(double value)
{
    return tail_callee(value + 1);
}

KEPT static void loops_to_entry(volatile int *left)
{
    while (--*left)
        continue;
}

KEPT static void throws(int depth)
{
    if (!depth)
        throw 3;
    throws(depth - 1);
    sum = 0;
}

KEPT static void jumps()
{
    longjmp(back, 1);
}

KEPT static void *outermost_frame()
{
    void *frames[32];
    return frames[backtrace(frames, 32) - 1];
}

KEPT static void *exits_thread(void *result)
{
    pthread_exit(result);
}

KEPT static void last()
{
    for (int i = 0; i < 100000; i++)
        sum = i;
}

KEPT static void never_called()
{
    abort();
}
} // namespace marked

static void call_and_return()
{
    volatile int left = 50;
    CHECK(marked::stack_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == 385);
    CHECK(marked::variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., .5) == 45.5L);
    const Pair pair = marked::two_results(5);
    CHECK(pair.first == 6 && pair.second == 7);
    marked::empty();
    CHECK(marked::recursive(999) == 999 && marked::tail_caller(1.5) == 5);
    marked::loops_to_entry(&left);
    void *frames[32];
    CHECK(frames[backtrace(frames, 32) - 1] == marked::outermost_frame());
}

static void leave_early()
{
    int caught = 0;
    for (int i = 0; i < 2; i++)
        try {
            marked::throws(2);
        } catch (int thrown) {
            caught += thrown;
        }
    CHECK(caught == 6);
    pthread_t thread;
    void *result;
    CHECK(!pthread_create(&thread, nullptr, marked::exits_thread, &caught));
    CHECK(!pthread_join(thread, &result) && result == &caught);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        marked::never_called();
    call_and_return();
    leave_early();
    for (volatile int i = 0; i < 3; i++)
        if (!setjmp(back))
            marked::jumps();
    marked::last();
    for (int i = 0; i < 2; i++) {
        void *const plugin = dlopen(argv[1], RTLD_NOW);
        CHECK(plugin && reinterpret_cast<int (*)()>(dlsym(plugin, "entry"))() == 4 &&
              !dlclose(plugin));
    }
    puts("ok");
}
#endif

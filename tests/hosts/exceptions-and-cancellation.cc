/* Throws through allocating frames and a libc callback, then ends threads by cancellation and
 * pthread_exit. Every exception must be caught and every destructor must run exactly once. */
#include "tests/hosts/host.h"

#include <cxxabi.h>
#include <pthread.h>
#include <stdexcept>
#include <string>

static int destroyed, forced;
struct Guard {
    ~Guard()
    {
        churn(2), destroyed++;
    }
};
static void descend(int depth, void (*leaf)())
{
    Guard guard;
    churn(1);
    depth ? descend(depth - 1, leaf) : leaf();
}
static int compare(const void * /*left*/, const void * /*right*/)
{
    throw std::runtime_error(std::string(99, 'x'));
}
static void sort_two()
{
    int two[2] = {2, 1};
    qsort(two, 2, sizeof *two, compare);
}
static void *body(void *cancel)
{
    try {
        if (cancel)
            descend(9, [] { pthread_cancel(pthread_self()), pause(); });
        descend(9, [] { pthread_exit(nullptr); });
    } catch (abi::__forced_unwind &) {
        forced++;
        throw;
    }
    return &forced;
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 100; i++)
        try {
            descend(9, sort_two);
        } catch (const std::runtime_error &e) {
            caught += std::string(e.what()).size() == 99;
        }
    for (long cancel = 0; cancel < 2; cancel++) {
        pthread_t thread;
        void *result;
        CHECK(!pthread_create(&thread, nullptr, body, (void *)cancel) &&
              !pthread_join(thread, &result));
        CHECK(result == (cancel ? PTHREAD_CANCELED : nullptr));
    }
    CHECK(caught == 100 && forced == 2 && destroyed == 1020);
    puts("ok");
}

/* Allocates at the end of many different paths, and prints the size and what glibc's backtrace saw
 * for each: offsets in this program, and "library" for other frames. Successive paths share frames
 * and stack addresses without being the same, which is what misleads an unwinder that caches. */
#include "tests/hosts/host.h"

#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>

enum { PATHS = 400, MAX_STEPS = 7 };

#define STEP __attribute__((noinline)) static void

extern const char __executable_start[], etext[];

static void (*steps[MAX_STEPS + 1])(int depth);
static size_t size = 1000;
static volatile int returns, handed_over;

static void print_frames(void *const *frames, int count)
{
    printf("%zu", size++);
    for (int index = 0; index < count; index++) {
        const uintptr_t offset = (uintptr_t)frames[index] - 1 - (uintptr_t)__executable_start;
        if (offset < (uintptr_t)etext - (uintptr_t)__executable_start)
            printf(" 0x%016lx", offset);
        else
            printf(" library");
    }
    putchar('\n');
}

STEP allocate(int depth)
{
    void *frames[128], *volatile block;
    (void)depth;
    const int count = (block = malloc(size), backtrace(frames, ARRAY_LENGTH(frames)));
    free(block);
    print_frames(frames, count);
}

__attribute__((always_inline)) static inline void go_on(int depth)
{
    steps[depth + 1](depth + 1);
    returns++;
}

STEP plain(int depth)
{
    go_on(depth);
}

STEP same_size_as_plain(int depth)
{
    go_on(depth);
    returns++;
}

STEP variable_frame(int depth)
{
    *(volatile char *)alloca(size % 3 * 64 + 1) = 0;
    go_on(depth);
}

STEP realigned_frame(int depth)
{
    _Alignas(256) volatile char aligned = 0;
    *(volatile char *)alloca(size % 2 + 1) = aligned;
    go_on(depth);
}

/* It keeps the return addresses of earlier paths, unwritten. */
STEP large_frame(int depth)
{
    volatile char unused[600];
    unused[0] = 0;
    go_on(depth + unused[0]);
}

static int compare(const void *left, const void *right)
{
    go_on(handed_over);
    return left != right;
}

STEP through_libc(int depth)
{
    char pair[2] = {0};
    handed_over = depth;
    qsort(pair, 2, 1, compare);
}

static void on_signal(int number)
{
    (void)number;
    go_on(handed_over);
}

STEP through_handler(int depth)
{
    handed_over = depth;
    CHECK(!raise(SIGUSR1));
}

static void *walk_paths(void *unused)
{
    void (*const kinds[])(int) = {plain,       same_size_as_plain, variable_frame,  realigned_frame,
                                  large_frame, through_libc,       through_handler, allocate};
    static uint32_t state = 1;
    for (int depth = 0; depth <= MAX_STEPS; depth++)
        steps[depth] = depth < MAX_STEPS ? plain : allocate;
    for (int path = 0; path < PATHS; path++) {
        state = state * 1664525 + 1013904223;
        steps[(state >> 8) % MAX_STEPS] = kinds[(state >> 20) % ARRAY_LENGTH(kinds)];
        steps[0](0);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER},
                     NULL));
    walk_paths(NULL);
    CHECK(!pthread_create(&thread, NULL, walk_paths, NULL) && !pthread_join(thread, NULL));
}

/* Usage: timed-work STEPS
 * Works for that many steps and prints the time of day. Then it works until each clock has moved by
 * 50 ms, reading it as seldom as a benchmark's harness does. */
#include "tests/hosts/host.h"

#include <time.h>

static int64_t now(clockid_t clock)
{
    struct timespec time;
    CHECK(!clock_gettime(clock, &time));
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void work(uint64_t steps)
{
    while (steps--)
        __asm__ volatile("");
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    work(strtoull(arguments[1], NULL, 10));
    printf("%ld\n", now(CLOCK_REALTIME));
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_THREAD_CPUTIME_ID; clock++) {
        for (uint64_t steps = 1;; steps *= 2) {
            const int64_t start = now(clock);
            work(steps);
            if (now(clock) - start > 50000000)
                break;
            CHECK(steps < UINT64_C(1) << 33);
        }
    }
}

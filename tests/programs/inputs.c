/* Usage: inputs READINGS
 *
 * Reads the clock that many times, and each other input once. Its work depends on the clock. */
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void choose_seed(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    for (long turns = now.tv_usec; turns > 0; turns--)
        sink++;
}

__attribute__((noinline)) static void read_often(long readings)
{
    struct timespec now;
    for (; readings > 0; readings--)
        sink += clock_gettime(CLOCK_MONOTONIC, &now);
}

__attribute__((noinline)) static void read_others(void)
{
    cpu_set_t cpus;
    struct timespec now;
    sink += syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    sink += getpid() + sched_getaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
    choose_seed();
    read_often(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    read_others();
    return 0;
}

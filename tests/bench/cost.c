/* Usage: cost FILE PROGRAM [ARGUMENT...]
 *
 * Runs a program, waits for all its descendants, orphans included, and writes their CPU seconds,
 * the elapsed seconds and the peak resident KiB of the largest. It is a small program of its own
 * because a child's peak starts at its parent's size. */
#include <err.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: cost FILE PROGRAM [ARGUMENT...]");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const double start = now();
    const pid_t child = fork();
    if (!child) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(1, "%s", argv[2]);
    while (wait(NULL) > 0)
        continue;
    const double elapsed = now() - start;

    struct rusage usage;
    FILE *const file = fopen(argv[1], "w");
    if (!file || getrusage(RUSAGE_CHILDREN, &usage))
        err(1, "%s", argv[1]);
    fprintf(file, "%f %f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), elapsed,
            usage.ru_maxrss);
    return fclose(file) || status;
}

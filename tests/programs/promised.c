/* The program behind the fixtures of tests/promises. It leaves every common kind of record.
 * Usage: promised STEPS [alone|killed]. With STEPS of 0, the work depends on the seed. */
#include "include/detshim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;
static void *volatile kept;

static inline __attribute__((always_inline)) void keep(size_t bytes)
{
    kept = malloc(bytes);
}

static __attribute__((noinline)) void work(int steps)
{
    keep((size_t)steps);
    while (steps--)
        sum = sum + 1;
}

static __attribute__((noinline)) void churn(void)
{
    kept = calloc(3, 40);
    kept = realloc(kept, 4000);
    free(kept);
    kept = aligned_alloc(64, 128);
    free(kept);
    kept = strdup("copy");
}

static void *thread_main(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    detshim_begin("in thread");
    churn();
    detshim_end("in thread");
    return unused;
}

static void start_others(char *program)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);

    pid_t child = fork();
    if (child == 0) {
        work(50);
        _exit(7);
    }
    waitpid(child, NULL, 0);

    char *arguments[] = {program, (char[]){"20"}, (char[]){"alone"}, NULL};
    if (posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0)
        waitpid(child, NULL, 0);
}

int main(int count, char **arguments)
{
    uint8_t drawn;
    if (count < 2 || getrandom(&drawn, 1, 0) != 1)
        return 2;
    const int steps = (int)strtol(arguments[1], NULL, 10);

    detshim_begin("outer");
    for (int round = 0; round < 2; round++) {
        detshim_begin("inner");
        work(steps ? steps : 100 + drawn);
        detshim_mark("point");
        detshim_end("inner");
    }
    churn();
    detshim_end("outer");

    /* As other languages reach the markers. */
    detshim_marker *mark = (detshim_marker *)dlsym(RTLD_DEFAULT, "detshim_mark");
    if (mark)
        mark("by name");

    if (count == 2)
        start_others(arguments[0]);
    else if (strcmp(arguments[2], "killed") == 0)
        kill(getpid(), SIGKILL);
    return 0;
}

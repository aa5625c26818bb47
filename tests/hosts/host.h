/* What every host shares. A host is a program that checks itself for one kind of fault that
 * preloaded tools or binary translators cause. It passes by printing "ok" last and exiting 0, and
 * it must pass without the shim. If it has a PLUGIN part, that library's path is argv[1]. */
#ifndef TESTS_HOSTS_HOST_H
#define TESTS_HOSTS_HOST_H

#include <err.h>
#include <gnu/libc-version.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum { HOST_SKIPPED = 77 };

/* For what this machine cannot do, with or without the shim. */
#define SKIP_UNLESS(condition, reason) ((condition) ? (void)0 : errx(HOST_SKIPPED, reason))

static inline void churn(int blocks)
{
    while (blocks--) {
        void *volatile block = malloc(24 + (size_t)blocks % 200);
        free(block);
    }
}

/* The child's status as waitpid gives it: 0 if it succeeded. */
static inline int wait_for(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
    return status;
}

/* It then faults on a bad buffer, and is no cancellation point. */
static inline bool getrandom_may_use_vdso(void)
{
    return strtol(gnu_get_libc_version() + strlen("2."), NULL, 10) >= 41;
}

/* Sends SIGALRM at that interval; 0 stops it. */
static inline void tick_every(long microseconds)
{
    const struct itimerval every = {{0, microseconds}, {0, microseconds}};
    CHECK(!setitimer(ITIMER_REAL, &every, NULL));
}

#endif

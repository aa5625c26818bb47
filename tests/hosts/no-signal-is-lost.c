/* Sends queued signals, one at a time, to a thread that allocates, reads the clock, spins or
 * sleeps. Each must be handled once, in order, and without waiting for anything else to happen. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum activity { ALLOCATING, READING_CLOCK, SPINNING, ALLOCATING_THEN_SLEEPING, FINISHED };
enum { SIGNALS_PER_ACTIVITY = 100 };

static atomic_int handled;
static sem_t acknowledged;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_value.sival_int != handled++)
        abort();
    sem_post(&acknowledged);
}

static void *work(void *unused)
{
    struct timespec now;
    sem_post(&acknowledged);
    while (handled / SIGNALS_PER_ACTIVITY == ALLOCATING)
        churn(1);
    while (handled / SIGNALS_PER_ACTIVITY == READING_CLOCK)
        CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
    while (handled / SIGNALS_PER_ACTIVITY == SPINNING)
        continue;
    for (;;)
        churn(20), pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(!sem_init(&acknowledged, 0, 0));
    CHECK(!sigaction(SIGRTMIN,
                     &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL));
    CHECK(!pthread_create(&thread, NULL, work, NULL) && !sem_wait(&acknowledged));
    for (int i = 0; i < FINISHED * SIGNALS_PER_ACTIVITY; i++) {
        CHECK(!pthread_sigqueue(thread, SIGRTMIN, (union sigval){.sival_int = i}));
        CHECK(!sem_wait(&acknowledged) && handled == i + 1);
    }
    puts("ok");
}

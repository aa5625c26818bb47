/* Threads whose counts and output depend on their timing. Each scene also checks itself. */
#include "tests/programs/scenes.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>

enum { THREADS = 4, MILLISECOND = 1000000 };

static volatile int64_t shared;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, work, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
    printf("%ld\n", shared);
}

static void *add_racily(void *unused)
{
    for (int32_t i = 0; i < 1000; i++) {
        const int64_t seen = shared;
        for (volatile int32_t delay = 0; delay < 3000 + seen % 7; delay++)
            continue;
        shared = seen + 1;
        churn((int)(seen % 3));
    }
    return unused;
}

static void counter(void)
{
    in_threads(add_racily);
}

static void *spin_for_turn(void *number)
{
    for (int64_t turn = THREADS - 1 - (intptr_t)number; turn < 200; turn += THREADS) {
        while (shared != turn)
#if defined(__x86_64__)
            if ((intptr_t)number % 2)
                __builtin_ia32_pause();
#else
            continue;
#endif
        shared = turn + 1;
    }
    return NULL;
}

static void spin(void)
{
    in_threads(spin_for_turn);
}

static void *pass_on(void *number)
{
    for (int32_t round = 0; round < 100; round++) {
        CHECK(!pthread_mutex_lock(&lock));
        while (shared % THREADS != (intptr_t)number)
            CHECK(!pthread_cond_wait(&changed, &lock));
        shared++;
        CHECK(!pthread_cond_broadcast(&changed) && !pthread_mutex_unlock(&lock));
        if (pthread_barrier_wait(&barrier))
            churn(1);
    }
    return NULL;
}

static void conditions_and_barriers(void)
{
    CHECK(!pthread_barrier_init(&barrier, NULL, THREADS));
    in_threads(pass_on);
}

static void *block_somehow(void *way)
{
    int ends[2];
    sem_t never;
    CHECK(!pipe(ends) && !sem_init(&never, 0, 0));
    if ((intptr_t)way == 0)
        CHECK(read(ends[0], ends, 1) < 0);
    if ((intptr_t)way == 1)
        sem_wait(&never);
    if ((intptr_t)way == 2)
        sleep(1000);
    /* NOLINTNEXTLINE(cert-pos47-c): it is what is tested */
    CHECK(!pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL));
    for (;;)
        shared++;
}

static void cancellation(void)
{
    for (intptr_t way = 0; way < 4; way++) {
        pthread_t thread;
        void *result = NULL;
        CHECK(!pthread_create(&thread, NULL, block_somehow, (void *)way) && !usleep(2000));
        CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result));
        CHECK(result == PTHREAD_CANCELED);
    }
    printf("%ld\n", shared);
}

static void count_signal(int signal)
{
    shared += signal == SIGALRM;
}

static void post(union sigval semaphore)
{
    sem_post(semaphore.sival_ptr);
}

static void timers(void)
{
    static sem_t fired;
    const struct itimerspec often = {{0, MILLISECOND}, {0, MILLISECOND}};
    struct itimerspec left;
    timer_t timer;
    uint64_t steps = 0;
    CHECK(signal(SIGALRM, count_signal) != SIG_ERR);
    for (tick_every(500); shared < 20; steps++)
        continue;
    tick_every(0);
    CHECK(!alarm(100) && alarm(0) == 100);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &fired};
    event.sigev_notify_function = post;
    CHECK(!sem_init(&fired, 0, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &often, NULL) && !sem_wait(&fired) && !sem_wait(&fired));
    CHECK(!timer_gettime(timer, &left) && left.it_interval.tv_nsec == MILLISECOND);
    CHECK(!timer_delete(timer));

    const int descriptor = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t ticks = 0;
    CHECK(!timerfd_settime(descriptor, 0, &often, NULL) && !usleep(5500));
    CHECK(read(descriptor, &ticks, sizeof ticks) > 0 && ticks >= 5);
    CHECK(read(descriptor, &ticks, sizeof ticks) > 0 && !close(descriptor));
    printf("%lu\n", steps);
}

static void *add_under_lock(void *unused)
{
    for (int32_t i = 0; i < 50; i++) {
        CHECK(!pthread_mutex_lock(&lock));
        const int64_t seen = shared;
        sched_yield();
        shared = seen + 1;
        CHECK(!pthread_mutex_unlock(&lock));
    }
    return unused;
}

static void *die_with_lock(void *unused)
{
    CHECK(!pthread_mutex_lock(&lock));
    pthread_barrier_wait(&barrier);
    usleep(2000);
    return unused;
}

static void robust_and_inheriting_mutexes(void)
{
    pthread_mutexattr_t kind;
    pthread_t owner;
    CHECK(!pthread_mutexattr_init(&kind) && !pthread_barrier_init(&barrier, NULL, 2));
    CHECK(!pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST));
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        CHECK(!pthread_mutexattr_setprotocol(&kind, protocol) && !pthread_mutex_init(&lock, &kind));
        CHECK(!pthread_create(&owner, NULL, die_with_lock, NULL));
        pthread_barrier_wait(&barrier);
        CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && !pthread_mutex_consistent(&lock));
        CHECK(!pthread_mutex_unlock(&lock) && !pthread_join(owner, NULL));
        shared = 0;
        in_threads(add_under_lock);
        CHECK(shared == INT64_C(50) * THREADS);
    }
}

static uint32_t words[2];

static void *wait_or_requeue(void *number)
{
    if (number) {
        CHECK(!syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, 0, NULL));
        return NULL;
    }
    for (long moved = 0; moved < THREADS - 1; sched_yield())
        moved += syscall(SYS_futex, words, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, words + 1, 0);
    CHECK(syscall(SYS_futex, words, FUTEX_WAKE_PRIVATE, 9) == 0);
    CHECK(syscall(SYS_futex, words + 1, FUTEX_WAKE_PRIVATE, 1) == 1);
    CHECK(syscall(SYS_futex, words, FUTEX_WAKE_OP_PRIVATE, 1, 9, words + 1,
                  FUTEX_OP(FUTEX_OP_SET, 5, FUTEX_OP_CMP_EQ, 0)) == THREADS - 2);
    CHECK(words[1] == 5);
    return NULL;
}

static void requeue(void)
{
    in_threads(wait_or_requeue);
}

int main(int count, char **arguments)
{
    static const struct scene scenes[] = {
        SCENE(counter), SCENE(spin),    SCENE(conditions_and_barriers),       SCENE(cancellation),
        SCENE(timers),  SCENE(requeue), SCENE(robust_and_inheriting_mutexes),
    };
    (void)count;
    return play_scene(arguments[1], scenes, ARRAY_LENGTH(scenes));
}

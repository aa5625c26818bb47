/* Prints a reading of each clock, and checks that waiting still works: each wait lasts at least as
 * long as asked in real time, and the clock then shows that it has passed. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/timerfd.h>
#include <time.h>

enum { WAIT = 50000000, SECOND = 1000000000, WAYS = 7 };

static int64_t now(clockid_t clock)
{
    struct timespec time;
    CHECK(!clock_gettime(clock, &time));
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* By a timer that the program only asks about, so that no clock is read. */
static int64_t real_time_left(int timer)
{
    struct itimerspec state;
    CHECK(!timerfd_gettime(timer, &state));
    return state.it_value.tv_sec * SECOND + state.it_value.tv_nsec;
}

static bool wait_until(int way, clockid_t clock, const struct timespec *deadline)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const int timer = timerfd_create(clock, 0);
    uint64_t expiries;
    sem_t empty;
    switch (way) {
    case 0:
        return !clock_nanosleep(clock, TIMER_ABSTIME, deadline, NULL);
    case 1:
        return !sem_init(&empty, 0, 0) && sem_timedwait(&empty, deadline) && errno == ETIMEDOUT;
    case 2:
        return !nanosleep(&(struct timespec){0, WAIT}, NULL);
    case 3:
        return !pthread_mutex_lock(&lock) &&
               pthread_cond_timedwait(&never, &lock, deadline) == ETIMEDOUT;
    case 4:
        return !poll(NULL, 0, WAIT / 1000000);
    case 5:
        return !usleep(WAIT / 1000);
    default:
        return !timerfd_settime(timer, TFD_TIMER_ABSTIME,
                                &(struct itimerspec){.it_value = *deadline}, NULL) &&
               read(timer, &expiries, sizeof expiries) > 0;
    }
}

int main(void)
{
    struct timeval day;
    const int stopwatch = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(!timerfd_settime(stopwatch, 0, &(struct itimerspec){.it_value = {10000, 0}}, NULL));
    CHECK(!gettimeofday(&day, NULL));
    printf("%ld %ld.%ld %ld\n", time(NULL), day.tv_sec, day.tv_usec, clock());
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_BOOTTIME; clock++)
        printf("%ld\n", now(clock));
    for (int way = 0; way < WAYS; way++) {
        const clockid_t clock = way % 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        const int64_t before = real_time_left(stopwatch), deadline = now(clock) + WAIT;
        CHECK(wait_until(way, clock, &(struct timespec){deadline / SECOND, deadline % SECOND}));
        if (before - real_time_left(stopwatch) < WAIT * 9 / 10 || now(clock) < deadline)
            errx(1, "wait %d ended early", way);
        printf("%ld\n", now(clock));
    }
}

#include "shim/defuse/clock_waits.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"
#include "shim/defuse/clock.h"
#include "shim/syscalls/rules.h"

#include <linux/futex.h>
#include <sys/time.h>

/* A timed wait that is ended early moves the clock only if it has lasted this long. Otherwise a
 * steady trickle of events would keep an event loop's timers from ever falling due. */
#define NOTICEABLE_WAIT (5 * MILLISECOND)

enum form {
    RELATIVE,
    ABSOLUTE,
    ABSOLUTE_BY_FLAG, /* bit 0 of the second argument */
    BY_FUTEX_OPERATION,
    IN_MILLISECONDS,
    IN_TIMEVAL,
    IN_SECONDS,
};

enum kept { KEPT_DEADLINE, KEPT_REAL_START, KEPT_DURATION };

/* Any other timer's owner is its system call and its id. */
enum { OWNER_OF_ALARM = 1 };

struct timer {
    uint64_t owner; /* 0 while it is not armed */
    int64_t deadline;
    int64_t real_deadline;
    int64_t interval;
};

const uint32_t *clock_waits_are_real;

static struct timer timers[16];
static uint32_t armed_timers;

static bool are_virtual(void)
{
    return clock_waits_are_real && !__atomic_load_n(clock_waits_are_real, __ATOMIC_ACQUIRE);
}

static void notice_expired_timers(void)
{
    if (!__atomic_load_n(&armed_timers, __ATOMIC_RELAXED))
        return;
    const int64_t real_now = system_clock(CLOCK_MONOTONIC);
    lock_take(&definitions_lock);
    for (struct timer *timer = timers; timer < timers + ARRAY_LENGTH(timers); timer++) {
        if (!timer->owner || real_now < timer->real_deadline)
            continue;
        clock_advance_to(timer->deadline);
        timer->deadline += timer->interval;
        timer->real_deadline += timer->interval;
        if (!timer->interval) {
            timer->owner = 0;
            armed_timers--;
        }
    }
    lock_release(&definitions_lock);
}

/* Negative if it is missing, invalid or as good as for ever. */
static int64_t read_time(uintptr_t address, int64_t unit)
{
    const int64_t time = clock_load_time(address, unit);
    return time == TIME_NEVER ? TIME_INVALID : time;
}

static bool is_absolute(const struct syscall_request *request)
{
    const uint64_t second = request->arguments[1];
    const enum form form = request->rule->form;
    return form == ABSOLUTE || (form == ABSOLUTE_BY_FLAG && second & TIMER_ABSTIME) ||
           (form == BY_FUTEX_OPERATION && (second & (uint32_t)FUTEX_CMD_MASK) != FUTEX_WAIT);
}

static bool futex_has_timeout(uint64_t operation)
{
    operation &= (uint32_t)FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
           operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

/* Makes a deadline the real one that lies as far ahead. Returns how far that is. */
static int64_t make_real(struct timespec *real, int64_t deadline)
{
    const bool real_time = clock_origin_of(deadline) == clock_origin(CLOCK_REALTIME);
    int64_t ahead = deadline - clock_origin_of(deadline) - clock_elapsed();
    ahead = ahead > 0 ? ahead : 0;
    *real = clock_timespec(system_clock(real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC) + ahead);
    return ahead;
}

static void before_wait(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const enum form form = request->rule->form;
    int64_t duration = -1;
    request->kept[KEPT_DURATION] = (uint64_t)duration;
    if (are_virtual())
        return;
    request->kept[KEPT_REAL_START] = (uint64_t)system_clock(CLOCK_MONOTONIC);
    if (form == IN_MILLISECONDS)
        duration = (int32_t)*argument * MILLISECOND;
    else if (form != BY_FUTEX_OPERATION || futex_has_timeout(request->arguments[1]))
        duration = read_time(*argument, form == IN_TIMEVAL ? MICROSECOND : 1);
    struct timespec *const real =
        duration >= 0 && is_absolute(request) ? syscall_scratch(thread, sizeof *real) : NULL;
    if (real) {
        duration = make_real(real, duration);
        *argument = (uintptr_t)real;
    }
    request->kept[KEPT_DURATION] = (uint64_t)duration;
    request->kept[KEPT_DEADLINE] = (uint64_t)(clock_elapsed() + duration);
}

static void after_wait(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const int64_t duration = (int64_t)request->kept[KEPT_DURATION];
    const int64_t deadline = (int64_t)request->kept[KEPT_DEADLINE];
    const int64_t waited =
        duration > 0 ? system_clock(CLOCK_MONOTONIC) - (int64_t)request->kept[KEPT_REAL_START] : -1;
    if (waited >= duration && duration > 0)
        clock_advance_to(deadline);
    else if (waited >= NOTICEABLE_WAIT)
        clock_advance_to(deadline - duration + waited / NOTICEABLE_WAIT * NOTICEABLE_WAIT);
}

/* `delay` is 0 to disarm it. A timer that finds no place only fails to move the clock. */
static void set_timer(uint64_t owner, int64_t delay, int64_t interval)
{
    struct timer *place = NULL;
    lock_take(&definitions_lock);
    for (struct timer *timer = timers; timer < timers + ARRAY_LENGTH(timers); timer++)
        if (timer->owner == owner || (!timer->owner && !place))
            place = timer;
    if (place) {
        armed_timers += (uint32_t)(delay > 0) - (uint32_t)(place->owner != 0);
        *place = (struct timer){delay > 0 ? owner : 0, clock_elapsed() + delay,
                                system_clock(CLOCK_MONOTONIC) + delay, interval > 0 ? interval : 0};
    }
    lock_release(&definitions_lock);
}

static void before_timer(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const enum form form = request->rule->form;
    if (are_virtual())
        return;
    /* alarm sets the same timer as setitimer's first, whose other two run on CPU time. */
    if (form == IN_SECONDS)
        set_timer(OWNER_OF_ALARM, (int64_t)(uint32_t)*argument * SECOND, 0);
    if (form == IN_SECONDS || (form == IN_TIMEVAL && (int32_t)request->arguments[0] != ITIMER_REAL))
        return;
    const int64_t unit = form == IN_TIMEVAL ? MICROSECOND : 1;
    const int64_t interval = read_time(*argument, unit);
    int64_t delay = read_time(*argument + sizeof(struct timespec), unit);
    struct itimerspec *const real = delay > 0 && interval >= 0 && is_absolute(request)
                                        ? syscall_scratch(thread, sizeof *real)
                                        : NULL;
    if (real) {
        real->it_interval = clock_timespec(interval);
        delay = make_real(&real->it_value, delay);
        *argument = (uintptr_t)real;
    }
    set_timer(form == IN_TIMEVAL
                  ? OWNER_OF_ALARM
                  : (uint64_t)request->rule->number << 32 | (uint32_t)request->arguments[0],
              delay, interval);
}

#define WAIT(number, symbol, index, form)                                                          \
    {                                                                                              \
        number, symbol, before_wait, after_wait, index, form, false                                \
    }
#define TIMER(number, symbol, index, form)                                                         \
    {                                                                                              \
        number, symbol, before_timer, NULL, index, form, false                                     \
    }

static const struct syscall_rule rules[] = {
    WAIT(SYS_nanosleep, NULL, 0, RELATIVE),
    WAIT(SYS_clock_nanosleep, "clock_nanosleep", 2, ABSOLUTE_BY_FLAG),
    WAIT(SYS_futex, NULL, 3, BY_FUTEX_OPERATION),
    WAIT(SYS_ppoll, "ppoll", 2, RELATIVE),
    WAIT(SYS_pselect6, "pselect", 4, RELATIVE),
    WAIT(SYS_epoll_pwait, "epoll_pwait", 3, IN_MILLISECONDS),
    WAIT(SYS_epoll_pwait2, "epoll_pwait2", 3, RELATIVE),
    WAIT(SYS_rt_sigtimedwait, "sigtimedwait", 2, RELATIVE),
    WAIT(SYS_semtimedop, "semtimedop", 3, RELATIVE),
    WAIT(SYS_mq_timedsend, "mq_timedsend", 4, ABSOLUTE),
    WAIT(SYS_mq_timedreceive, "mq_timedreceive", 4, ABSOLUTE),
    WAIT(OLDER_SYSTEM_CALL(SYS_poll), "poll", 2, IN_MILLISECONDS),
    WAIT(OLDER_SYSTEM_CALL(SYS_select), "select", 4, IN_TIMEVAL),
    WAIT(OLDER_SYSTEM_CALL(SYS_epoll_wait), "epoll_wait", 3, IN_MILLISECONDS),
    WAIT(NO_SYSTEM_CALL, "pthread_cond_timedwait", 2, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_cond_clockwait", 3, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_mutex_timedlock", 1, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_mutex_clocklock", 2, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_rwlock_timedrdlock", 1, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_rwlock_timedwrlock", 1, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_rwlock_clockrdlock", 2, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_rwlock_clockwrlock", 2, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_timedjoin_np", 2, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "pthread_clockjoin_np", 3, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "sem_timedwait", 1, ABSOLUTE),
    WAIT(NO_SYSTEM_CALL, "sem_clockwait", 2, ABSOLUTE),
    TIMER(SYS_timerfd_settime, "timerfd_settime", 2, ABSOLUTE_BY_FLAG),
    TIMER(SYS_timer_settime, "timer_settime", 2, ABSOLUTE_BY_FLAG),
    TIMER(SYS_setitimer, "setitimer", 1, IN_TIMEVAL),
    TIMER(OLDER_SYSTEM_CALL(SYS_alarm), "alarm", 0, IN_SECONDS),
    {0},
};

void clock_waits_start(void)
{
    if (!(settings.defuse & DEFUSE_CLOCK))
        return;
    clock_before_reading = notice_expired_timers;
    syscall_rules_add(rules);
}

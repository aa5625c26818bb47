#include "shim/defuse/clock.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"

#include <linux/futex.h>
#include <sys/time.h>
#include <time.h>

/* A deadline's size tells which of the two clocks it is on. */
#define REAL_TIME_START (1800000000 * SECOND)
#define MONOTONIC_START (1000 * SECOND)
#define TICK MICROSECOND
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

/* Places in clock_rules. */
enum { RULE_OF_CLOCK_GETTIME, RULE_OF_GETTIMEOFDAY };

struct timer {
    uint64_t owner; /* 0 while it is not armed */
    int64_t deadline;
    int64_t real_deadline;
    int64_t interval;
};

static int64_t elapsed;
static int64_t cpu_time;
static struct timer timers[16];
static uint32_t armed_timers;

uint64_t clock_elapsed(void)
{
    return (uint64_t)__atomic_load_n(&elapsed, __ATOMIC_RELAXED);
}

static void advance_to(int64_t deadline)
{
    int64_t now = (int64_t)clock_elapsed();
    while (now < deadline && !__atomic_compare_exchange_n(&elapsed, &now, deadline, true,
                                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void notice_expired_timers(void)
{
    const int64_t real_now = system_clock(CLOCK_MONOTONIC);
    lock_take(&definitions_lock);
    for (struct timer *timer = timers; timer < timers + ARRAY_LENGTH(timers); timer++) {
        if (!timer->owner || real_now < timer->real_deadline)
            continue;
        advance_to(timer->deadline);
        timer->deadline += timer->interval;
        timer->real_deadline += timer->interval;
        if (!timer->interval) {
            timer->owner = 0;
            armed_timers--;
        }
    }
    lock_release(&definitions_lock);
}

static int64_t read_clock(int32_t clock)
{
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return __atomic_add_fetch(&cpu_time, TICK, __ATOMIC_RELAXED);
    if (__atomic_load_n(&armed_timers, __ATOMIC_RELAXED))
        notice_expired_timers();
    const bool real_time = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return __atomic_add_fetch(&elapsed, TICK, __ATOMIC_RELAXED) +
           (real_time ? REAL_TIME_START : MONOTONIC_START);
}

static struct timespec timespec_of(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static void answer_clock_gettime(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->result == 0)
        *(struct timespec *)request->arguments[1] =
            timespec_of(read_clock((int32_t)request->arguments[0]));
}

static void answer_gettimeofday(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const int64_t now = read_clock(CLOCK_REALTIME);
    if (request->result == 0 && request->arguments[0])
        *(struct timeval *)request->arguments[0] =
            (struct timeval){now / SECOND, now % SECOND / MICROSECOND};
}

/* The vDSO's functions retry at random, so they do not run at all. The system call gives the errors
 * and the time zone. */
static void enter_vdso(struct thread *thread, struct call *call)
{
    const struct syscall_rule *const rule = call->hook->rule;
    call->target = (uintptr_t)hook_nothing;
    if (!rule) {
        call->kept[0] = (uint64_t)(read_clock(CLOCK_REALTIME) / SECOND);
        if (call->arguments[0])
            *(uint64_t *)call->arguments[0] = call->kept[0];
        return;
    }
    struct syscall_request request = {
        .arguments = call->arguments,
        .result = SYSTEM_CALL(rule->number, call->arguments[0], call->arguments[1]),
    };
    rule->after(thread, &request);
    call->kept[0] = (uint64_t)request.result;
}

static void leave_vdso(struct thread *thread, struct call *call)
{
    (void)thread;
    call->result = call->kept[0];
}

/* Both structures are two words. Negative if it is missing, invalid or as good as for ever. */
static int64_t read_time(uintptr_t address, int64_t unit)
{
    const int64_t *const parts = (const int64_t *)address;
    if (!system_is_readable(address, 2 * sizeof *parts) || parts[0] < 0 ||
        parts[0] > 2 * REAL_TIME_START / SECOND || parts[1] < 0 || parts[1] >= SECOND / unit)
        return -1;
    return parts[0] * SECOND + parts[1] * unit;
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
    const bool real_time = deadline > REAL_TIME_START / 2;
    int64_t ahead =
        deadline - (real_time ? REAL_TIME_START : MONOTONIC_START) - (int64_t)clock_elapsed();
    ahead = ahead > 0 ? ahead : 0;
    *real = timespec_of(system_clock(real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC) + ahead);
    return ahead;
}

static void before_wait(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const enum form form = request->rule->form;
    int64_t duration = -1;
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
    request->kept[KEPT_DEADLINE] = clock_elapsed() + (uint64_t)duration;
}

static void after_wait(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const int64_t duration = (int64_t)request->kept[KEPT_DURATION];
    const int64_t deadline = (int64_t)request->kept[KEPT_DEADLINE];
    const int64_t waited =
        duration > 0 ? system_clock(CLOCK_MONOTONIC) - (int64_t)request->kept[KEPT_REAL_START] : -1;
    if (waited >= duration && duration > 0)
        advance_to(deadline);
    else if (waited >= NOTICEABLE_WAIT)
        advance_to(deadline - duration + waited / NOTICEABLE_WAIT * NOTICEABLE_WAIT);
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
        *place = (struct timer){delay > 0 ? owner : 0, (int64_t)clock_elapsed() + delay,
                                system_clock(CLOCK_MONOTONIC) + delay, interval > 0 ? interval : 0};
    }
    lock_release(&definitions_lock);
}

static void before_timer(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const enum form form = request->rule->form;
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
        real->it_interval = timespec_of(interval);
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

static const struct syscall_rule clock_rules[] = {
    [RULE_OF_CLOCK_GETTIME] = {SYS_clock_gettime, .after = answer_clock_gettime},
    [RULE_OF_GETTIMEOFDAY] = {SYS_gettimeofday, .after = answer_gettimeofday},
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

void clock_start(uint64_t inherited)
{
    static const struct hook readings[] = {
        {IN_VDSO("clock_gettime"), .rule = &clock_rules[RULE_OF_CLOCK_GETTIME], .enter = enter_vdso,
         .leave = leave_vdso},
        {IN_VDSO("gettimeofday"), .rule = &clock_rules[RULE_OF_GETTIMEOFDAY], .enter = enter_vdso,
         .leave = leave_vdso},
        {IN_VDSO("time"), .enter = enter_vdso, .leave = leave_vdso},
    };
    if (!(settings.defuse & DEFUSE_CLOCK))
        return;
    elapsed = (int64_t)inherited;
    syscall_rules_add(clock_rules);
    for (size_t i = 0; i < ARRAY_LENGTH(readings); i++) {
        const struct function reading = function_in_vdso(readings[i].symbol);
        if (reading.address)
            divert_with_copy(&reading, &readings[i], HOOK_AROUND);
    }
}

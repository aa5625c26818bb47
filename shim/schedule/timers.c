#include "shim/schedule/timers.h"

#include "shim/common/duration.h"
#include "shim/schedule/account.h"
#include "shim/schedule/turns.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#define SET_TICKS _IOW('T', 0, uint64_t) /* of a timerfd; its header clashes with libc's */

/* An itimerspec, or an itimerval. */
struct setting {
    struct timespec interval;
    struct timespec value;
};

static struct timer *find(int32_t process, enum timer_kind kind, int32_t id)
{
    FOR_EACH_TIMER (timer)
        if (timer->kind == kind && timer->process == process && timer->id == id)
            return timer;
    return NULL;
}

static void discard(struct timer *timer)
{
    *timer = (struct timer){.deadline = TIME_NEVER};
}

static struct timer *add(struct thread *thread, enum timer_kind kind, int32_t id)
{
    struct timer *timer = find(thread->task->process, kind, id);
    FOR_EACH_TIMER (other)
        if (!timer && !other->kind)
            timer = other;
    if (!timer && schedule->timer_count < MOST_TIMERS)
        timer = &schedule->timers[schedule->timer_count++];
    if (timer)
        *timer = (struct timer){kind, thread->task->process, id, .deadline = TIME_NEVER,
                                .signal = kind == TIMER_ALARM ? SIGALRM : 0};
    else
        account_give_up(thread, "the run has too many timers");
    return timer;
}

int64_t timers_next_deadline(void)
{
    int64_t deadline = TIME_NEVER;
    FOR_EACH_TIMER (timer)
        if (timer->kind && timer->deadline < deadline)
            deadline = timer->deadline;
    return deadline;
}

static struct setting setting_of(const struct timer *timer, int64_t unit)
{
    if (!timer || timer->deadline == TIME_NEVER)
        return (struct setting){0};
    const int64_t left = timer->deadline - clock_elapsed();
    struct setting setting = {clock_timespec(timer->interval),
                              clock_timespec(left > unit ? left : unit)};
    setting.interval.tv_nsec /= unit;
    setting.value.tv_nsec /= unit;
    return setting;
}

static void make_real(struct timer *timer)
{
    const struct setting setting = setting_of(timer, timer->kind == TIMER_ALARM ? MICROSECOND : 1);
    if (timer->deadline != TIME_NEVER && timer->kind == TIMER_ALARM)
        SYSTEM_CALL(SYS_setitimer, ITIMER_REAL, &setting, 0);
    else if (timer->deadline != TIME_NEVER)
        SYSTEM_CALL(timer->kind == TIMER_POSIX ? SYS_timer_settime : SYS_timerfd_settime, timer->id,
                    0, &setting, 0);
    discard(timer);
}

void timers_make_real(int32_t process)
{
    FOR_EACH_TIMER (timer)
        if (timer->kind && timer->process == process)
            make_real(timer);
}

void timers_after_exec(int32_t process)
{
    struct setting unused;
    FOR_EACH_TIMER (timer)
        if (timer->process == process &&
            (timer->kind == TIMER_POSIX || (timer->kind == TIMER_DESCRIPTOR &&
                                            SYSTEM_CALL(SYS_timerfd_gettime, timer->id, &unused))))
            discard(timer);
}

/* A kernel that cannot set the number of expiries gives one. */
static void tick(const struct timer *timer)
{
    struct pollfd readable = {timer->id, POLLIN, 0};
    struct setting setting;
    uint64_t ticks = 0;
    if (SYSTEM_CALL(SYS_timerfd_gettime, timer->id, &setting) < 0)
        return;
    if (SYSTEM_CALL(SYS_poll, &readable, 1, 0) > 0)
        SYSTEM_CALL(SYS_read, timer->id, &ticks, sizeof ticks);
    ticks += timer->expiries;
    if (SYSTEM_CALL(SYS_ioctl, timer->id, SET_TICKS, &ticks) < 0 &&
        SYSTEM_CALL(SYS_timerfd_settime, timer->id, 0, &(struct setting){.value.tv_nsec = 1}, 0) ==
            0)
        SYSTEM_CALL(SYS_poll, &readable, 1, -1);
    tasks_raise(EVENT_DATA, 0);
}

/* The kernel lets only a process's first thread send a signal in the kernel's name. A timer has one
 * signal queued at most, and counts the rest as overruns. */
static void send_signal(struct timer *timer)
{
    siginfo_t info = {.si_signo = timer->signal, .si_code = SI_KERNEL};
    if (timer->kind == TIMER_POSIX && !timer->thread &&
        turns_pending_signals() & signal_bit(timer->signal)) {
        timer->overrun += (int32_t)timer->expiries;
        return;
    }
    if (timer->kind == TIMER_POSIX) {
        info.si_code = SI_TIMER;
        info.si_timerid = timer->id;
        info.si_overrun = timer->overrun = (int32_t)timer->expiries - 1;
        info.si_ptr = (void *)timer->value;
    }
    if (timer->thread)
        SYSTEM_CALL(SYS_rt_tgsigqueueinfo, timer->process, timer->thread, timer->signal, &info);
    else if (SYSTEM_CALL(SYS_rt_sigqueueinfo, timer->process, timer->signal, &info) < 0)
        SYSTEM_CALL(SYS_kill, timer->process, timer->signal);
    tasks_route_signal(timer->process, timer->thread, timer->signal);
}

bool timers_deliver(struct thread *thread)
{
    bool found = false;
    FOR_EACH_TIMER (timer) {
        if (!timer->expiries || timer->process != thread->task->process)
            continue;
        turns_hold_signals(thread);
        if (timer->kind == TIMER_DESCRIPTOR)
            tick(timer);
        else if (timer->signal)
            send_signal(timer);
        timer->expiries = 0;
        found = true;
    }
    return found;
}

static void arm(struct timer *timer, int64_t value, int64_t interval, bool absolute)
{
    timer->interval = interval == TIME_NEVER ? 0 : interval;
    timer->deadline = !value || value == TIME_NEVER ? TIME_NEVER
                      : absolute                    ? value - clock_origin_of(value)
                                                    : value + clock_elapsed();
    timer->expiries = 0;
}

/* The kernel is asked to disarm its timer, which checks the arguments. `index` is that of the new
 * setting, and the old one follows. */
static void set(struct thread *thread, struct translate_system_call *call, enum timer_kind kind,
                size_t index)
{
    static const struct setting disarmed;
    const uint64_t *const argument = call->arguments;
    const int64_t unit = kind == TIMER_ALARM ? MICROSECOND : 1;
    const int32_t id = (int32_t)argument[0];
    const int64_t interval = clock_load_time(argument[index], unit);
    const int64_t value = clock_load_time(argument[index] + sizeof(struct timespec), unit);
    struct timer *timer = find(thread->task->process, kind, id);
    if (interval == TIME_INVALID || value == TIME_INVALID || (kind == TIMER_POSIX && !timer))
        return;
    call->answered = true;
    call->result = kind == TIMER_ALARM ? SYSTEM_CALL(SYS_setitimer, id, &disarmed, argument[2])
                                       : SYSTEM_CALL((int64_t)call->number, id, argument[1],
                                                     &disarmed, argument[3]);
    if (call->result < 0)
        return;
    if (argument[index + 1] && timer)
        *(struct setting *)argument[index + 1] = setting_of(timer, unit);
    if (timer || (timer = add(thread, kind, id)))
        arm(timer, value, interval, kind != TIMER_ALARM && argument[1] & TIMER_ABSTIME);
    call->repeat = !timer;
}

static void set_alarm(struct thread *thread, struct translate_system_call *call)
{
    struct timer *timer = find(thread->task->process, TIMER_ALARM, ITIMER_REAL);
    const struct timespec left = setting_of(timer, 1).value;
    if (!timer && !(timer = add(thread, TIMER_ALARM, ITIMER_REAL)))
        return;
    call->answered = true;
    call->result = SYSTEM_CALL(SYS_alarm, 0) + left.tv_sec +
                   (left.tv_nsec >= SECOND / 2 || (!left.tv_sec && left.tv_nsec));
    arm(timer, (uint32_t)call->arguments[0] * SECOND, 0, false);
}

void timers_before_call(struct thread *thread, struct translate_system_call *call)
{
    const int32_t first = (int32_t)call->arguments[0];
    struct timer *timer = NULL;
    switch (call->number) {
    case SYS_alarm:
        set_alarm(thread, call);
        break;
    case SYS_setitimer:
        if (first == ITIMER_REAL)
            set(thread, call, TIMER_ALARM, 1);
        break;
    case SYS_timer_settime:
        set(thread, call, TIMER_POSIX, 2);
        break;
    case SYS_timerfd_settime:
        set(thread, call, TIMER_DESCRIPTOR, 2);
        break;
    case SYS_timer_delete:
        if ((timer = find(thread->task->process, TIMER_POSIX, first)))
            discard(timer);
        break;
    case SYS_close:
        /* The timer may live on under another descriptor. */
        if ((timer = find(thread->task->process, TIMER_DESCRIPTOR, first)))
            make_real(timer);
        break;
    default:
        break;
    }
}

static void note_creation(struct thread *thread, const uint64_t *argument)
{
    const struct sigevent *const event = (const struct sigevent *)argument[1];
    const int32_t id = *(const int32_t *)argument[2];
    struct timer *const timer =
        clock_is_of_cpu_time((int32_t)argument[0]) ? NULL : add(thread, TIMER_POSIX, id);
    if (!timer)
        return;
    timer->signal = !event ? SIGALRM : event->sigev_notify == SIGEV_NONE ? 0 : event->sigev_signo;
    timer->value = event ? (uintptr_t)event->sigev_value.sival_ptr : (uint64_t)id;
    if (event && event->sigev_notify & SIGEV_THREAD_ID)
        timer->thread = event->_sigev_un._tid;
}

void timers_after_call(struct thread *thread, struct translate_system_call *call)
{
    const uint64_t number = call->number;
    if (call->result < 0)
        return;
    if (number == SYS_timer_create)
        note_creation(thread, call->arguments);
    const enum timer_kind kind = number == SYS_getitimer         ? TIMER_ALARM
                                 : number == SYS_timerfd_gettime ? TIMER_DESCRIPTOR
                                 : number == SYS_timer_gettime || number == SYS_timer_getoverrun
                                     ? TIMER_POSIX
                                     : TIMER_NONE;
    const struct timer *const timer =
        kind ? find(thread->task->process, kind, (int32_t)call->arguments[0]) : NULL;
    if (timer && number == SYS_timer_getoverrun)
        call->result = timer->overrun;
    else if (timer)
        *(struct setting *)call->arguments[1] =
            setting_of(timer, kind == TIMER_ALARM ? MICROSECOND : 1);
}

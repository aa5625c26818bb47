#include "shim/defuse/clock.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/run_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>

/* Files keep the times that they had before the run, so the run must begin later than all of them.
 * This date, in 2036, still fits in 32 bits. Once it is past, it moves on by whole steps. */
#define FIRST_DATE (2100000000 * SECOND)
#define DATE_STEP (100000000 * SECOND)
#define MONOTONIC_START (1000 * SECOND)
#define TICK MICROSECOND
#define TICK_OF_TIMES (SECOND / 100)

enum {
    FREE_WORK = 1 << 28,
    WORK_STEP = 1 << 22,
    PROMPT_WORK_STEP = 1 << 16,
    CLOCK_OF_THREAD = 4, /* a bit of the kernel's id for a task's clock */
};

struct run_clock {
    struct clock_dates dates;
    int64_t latest_end; /* of any thread */
};

void (*clock_before_reading)(void);

static struct run_clock own_run;
static struct run_clock *run = &own_run;
static int64_t own_elapsed;
static int64_t *elapsed = &own_elapsed;
static int64_t process_time;

void clock_share(int64_t *place)
{
    elapsed = place;
}

struct clock_dates clock_dates(void)
{
    return run->dates;
}

int64_t clock_elapsed(void)
{
    return __atomic_load_n(elapsed, __ATOMIC_RELAXED);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes there */
static void raise_to(int64_t *place, int64_t time)
{
    int64_t now = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (now < time && !__atomic_compare_exchange_n(place, &now, time, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED))
        continue;
}

void clock_advance_to(int64_t time)
{
    raise_to(elapsed, time < LONGEST_ELAPSED ? time : LONGEST_ELAPSED);
}

int64_t clock_origin(int32_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                   clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI
               ? run->dates.defused
               : MONOTONIC_START;
}

int64_t clock_origin_of(int64_t deadline)
{
    return deadline > FIRST_DATE / 2 ? run->dates.defused : MONOTONIC_START;
}

bool clock_is_of_cpu_time(int32_t clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

/* A counter of anything else cannot tell the work, so there the thread's real CPU time does. */
uint64_t clock_work(const struct thread *thread)
{
    if (!process.counter->translated && strcmp(process.counter->unit, "instructions") != 0)
        return (uint64_t)system_clock(CLOCK_THREAD_CPUTIME_ID) * WORK_PER_NANOSECOND;
    return thread->base.counter.count + thread->system_calls * WORK_PER_SYSTEM_CALL;
}

static void spend(struct thread *thread, int64_t time)
{
    thread->cpu_time += time;
    __atomic_add_fetch(&process_time, time, __ATOMIC_RELAXED);
}

uint64_t clock_charge(struct thread *thread, bool promptly)
{
    const uint64_t work = clock_work(thread);
    const uint64_t step = promptly ? PROMPT_WORK_STEP : WORK_STEP;
    if (promptly && thread->charged_work > work)
        thread->charged_work = work;
    if (work >= thread->charged_work + step) {
        const uint64_t due = (work - thread->charged_work) & -step;
        thread->charged_work += due;
        spend(thread, (int64_t)(due / WORK_PER_NANOSECOND));
        __atomic_add_fetch(elapsed, (int64_t)(due / WORK_PER_NANOSECOND), __ATOMIC_RELAXED);
    }
    return thread->charged_work + step - work;
}

int64_t clock_read(struct thread *thread, int32_t clock)
{
    clock_charge(thread, false);
    if (clock_is_of_cpu_time(clock)) {
        const bool own = clock == CLOCK_THREAD_CPUTIME_ID ||
                         (clock < 0 && clock & CLOCK_OF_THREAD &&
                          (~clock >> 3 == 0 || ~clock >> 3 == thread->base.id));
        spend(thread, TICK);
        return own ? thread->cpu_time : __atomic_load_n(&process_time, __ATOMIC_RELAXED);
    }
    if (clock_before_reading)
        clock_before_reading();
    return __atomic_add_fetch(elapsed, TICK, __ATOMIC_RELAXED) + clock_origin(clock);
}

int64_t clock_load_time(uintptr_t address, int64_t unit)
{
    const int64_t *const parts = (const int64_t *)address;
    if (!system_is_readable(address, 2 * sizeof *parts) || parts[0] < 0 || parts[1] < 0 ||
        parts[1] >= SECOND / unit)
        return TIME_INVALID;
    return parts[0] > LONGEST_ELAPSED / SECOND ? TIME_NEVER : parts[0] * SECOND + parts[1] * unit;
}

struct timespec clock_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static struct timeval timeval_of(int64_t time)
{
    return (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
}

static void answer_clock_gettime(struct thread *thread, struct syscall_request *request)
{
    if (request->result == 0)
        *(struct timespec *)request->arguments[1] =
            clock_timespec(clock_read(thread, (int32_t)request->arguments[0]));
}

static void answer_gettimeofday(struct thread *thread, struct syscall_request *request)
{
    const int64_t now = clock_read(thread, CLOCK_REALTIME);
    if (request->result == 0 && request->arguments[0])
        *(struct timeval *)request->arguments[0] = timeval_of(now);
}

static void answer_time(struct thread *thread, struct syscall_request *request)
{
    if (request->result < 0)
        return;
    request->result = clock_read(thread, CLOCK_REALTIME) / SECOND;
    if (request->arguments[0])
        *(int64_t *)request->arguments[0] = request->result;
}

/* All time is user time, and children have used none. */
static void set_usage(uint64_t address, int64_t time)
{
    struct rusage *const usage = (struct rusage *)address;
    usage->ru_utime = timeval_of(time);
    usage->ru_stime = timeval_of(0);
}

static void answer_getrusage(struct thread *thread, struct syscall_request *request)
{
    const int32_t whose = (int32_t)request->arguments[0];
    const int32_t clock = whose == RUSAGE_SELF ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
    if ((int32_t)request->result == 0)
        set_usage(request->arguments[1], whose == RUSAGE_CHILDREN ? 0 : clock_read(thread, clock));
}

static void answer_times(struct thread *thread, struct syscall_request *request)
{
    if (system_failed(request->result))
        return;
    request->result = clock_read(thread, CLOCK_MONOTONIC) / TICK_OF_TIMES;
    if (request->arguments[0])
        *(struct tms *)request->arguments[0] =
            (struct tms){.tms_utime = clock_read(thread, CLOCK_PROCESS_CPUTIME_ID) / TICK_OF_TIMES};
}

static void answer_sysinfo(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->result == 0)
        ((struct sysinfo *)request->arguments[0])->uptime =
            (MONOTONIC_START + clock_elapsed()) / SECOND;
}

/* `index` is the argument for the child's usage, if there is one. */
static void after_reaping(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const bool by_id = request->rule->number == SYS_waitid;
    if ((int32_t)request->result < (by_id ? 0 : 1))
        return;
    clock_advance_to(__atomic_load_n(&run->latest_end, __ATOMIC_RELAXED));
    if (!by_id && request->arguments[request->rule->index])
        set_usage(request->arguments[request->rule->index], 0);
}

/* A time that came from this clock must never become the machine's, so the kernel is given one that
 * it refuses. */
static void before_setting(struct thread *thread, struct syscall_request *request)
{
    static const struct timespec invalid = {-1, -1};
    (void)thread;
    request->kept[0] = request->arguments[request->rule->index];
    if (request->kept[0])
        request->arguments[request->rule->index] = (uintptr_t)&invalid;
}

static void after_setting(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->kept[0])
        request->result = -EPERM;
}

/* The vDSO's functions retry at random, so they do not run at all. The system call gives the errors
 * and the time zone. */
static void enter_vdso(struct thread *thread, struct call *call)
{
    const uint64_t number = (uint64_t)call->hook->rule->number;
    uint64_t arguments[6] = {call->arguments[0], call->arguments[1]};
    struct syscall_request request = {.arguments = arguments,
                                      .place = {.address = call->hook->real_start},
                                      .entry = instant_of_entry(call),
                                      .kept = call->kept};
    call->target = (uintptr_t)hook_nothing;
    thread->system_calls++;
    syscall_rules_before(thread, number, &request);
    request.result = SYSTEM_CALL((int64_t)number, arguments[0], arguments[1]);
    syscall_rules_after(thread, number, &request);
    call->kept[0] = (uint64_t)request.result;
}

static void leave_vdso(struct thread *thread, struct call *call)
{
    (void)thread;
    call->result = call->kept[0];
}

/* The first three are those of `readings`. */
static const struct syscall_rule rules[] = {
    {SYS_clock_gettime, .after = answer_clock_gettime},
    {SYS_gettimeofday, .after = answer_gettimeofday},
    {OLDER_SYSTEM_CALL(SYS_time), .after = answer_time},
    {SYS_getrusage, "getrusage", .after = answer_getrusage},
    {SYS_clock_settime, "clock_settime", before_setting, after_setting, .index = 1},
    {SYS_settimeofday, .before = before_setting, .after = after_setting},
    {SYS_times, .after = answer_times},
    {SYS_sysinfo, .after = answer_sysinfo},
    {SYS_wait4, "wait4", .after = after_reaping, .index = 3},
    {SYS_waitid, "waitid", .after = after_reaping},
    {0},
};

static void start_process(void)
{
    process_time = 0;
}

static void start_thread(struct thread *thread)
{
    thread->system_calls = 0;
    thread->charged_work = FREE_WORK;
    thread->cpu_time = 0;
}

static void finish_thread(struct thread *thread)
{
    if (!(settings.defuse & DEFUSE_CLOCK))
        return;
    clock_charge(thread, false);
    raise_to(&run->latest_end, clock_elapsed());
}

const struct lifecycle clock_lifecycle = {
    .file_started = start_process, .thread_reset = start_thread, .thread_finishing = finish_thread};

void clock_start(uint64_t inherited)
{
    static const char *const readings[] = {IN_VDSO("clock_gettime"), IN_VDSO("gettimeofday"),
                                           IN_VDSO("time")};
    if (!(settings.defuse & DEFUSE_CLOCK))
        return;
    struct run_clock *const shared = run_memory_map_or_own("clock", sizeof *run, sizeof *run);
    run = shared ? shared : run;
    if (!run->dates.real) {
        struct clock_dates dates = {FIRST_DATE, system_clock(CLOCK_REALTIME)};
        while (dates.defused < dates.real + DATE_STEP / 2)
            dates.defused += DATE_STEP;
        run->dates = dates;
    }
    own_elapsed = (int64_t)inherited;
    syscall_rules_add(rules);
    for (size_t i = 0; i < ARRAY_LENGTH(readings); i++) {
        const struct function reading = function_in_vdso(readings[i]);
        const struct hook model = {readings[i], .rule = &rules[i], .enter = enter_vdso,
                                   .leave = leave_vdso};
        if (reading.address)
            divert_with_copy(&reading, &model, HOOK_AROUND);
    }
}

/* The counters that make a system call for each read are here, and the others in hardware.c. */
#include "shim/counter/activate.h"

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "shim/counter/hardware.h"
#include "shim/pmu/cpu.h"

#include <time.h>

#define NO_READING UINT64_MAX

static struct counter_choice active_choice;

static int32_t open_nothing(struct counter_thread *thread)
{
    (void)thread;
    return 0;
}

static void close_nothing(struct counter_thread *thread, bool forked)
{
    (void)thread;
    (void)forked;
}

static void read_nothing(struct counter_thread *thread)
{
    (void)thread;
}

static bool read_other_unchanged(const struct counter_thread *thread, uint64_t *count)
{
    *count = thread->count;
    return true;
}

static void flag_untranslated(struct counter_thread *thread)
{
    thread->flags |= TRACE_FLAG_UNTRANSLATED;
}

static bool count_up_to(const struct counter_thread *thread, uint64_t reading, uint64_t *count)
{
    /* A forked child's CPU time starts again from zero. */
    if (reading == NO_READING || thread->resumed_at == NO_READING || reading < thread->resumed_at)
        return false;
    *count = thread->count + (reading - thread->resumed_at);
    return true;
}

static void pause_at(struct counter_thread *thread, uint64_t reading)
{
    if (!count_up_to(thread, reading, &thread->count))
        thread->flags |= TRACE_FLAG_COUNTER_OFF;
}

/* `thread_id` 0 is the caller. */
static uint64_t read_clock(int32_t thread_id)
{
    /* How the kernel numbers the clock of one thread's scheduled time. */
    enum { THREAD_ID_SHIFT = 3, SCHEDULED_TIME_OF_THREAD = 6 };
    const uint32_t thread_clock =
        ~(uint32_t)thread_id << THREAD_ID_SHIFT | SCHEDULED_TIME_OF_THREAD;
    const int64_t now = system_clock(
        active_choice.kind == COUNTER_WALL_TIME ? CLOCK_MONOTONIC : (int32_t)thread_clock);
    return now < 0 ? NO_READING : (uint64_t)now;
}

static void pause_clock(struct counter_thread *thread)
{
    pause_at(thread, read_clock(0));
}

static void resume_clock(struct counter_thread *thread)
{
    thread->resumed_at = read_clock(0);
}

static bool read_other_clock(const struct counter_thread *thread, uint64_t *count)
{
    return count_up_to(thread, read_clock(thread->thread_id), count);
}

static int32_t open_descriptor(struct counter_thread *thread)
{
    return perf_descriptor_open(&thread->descriptor, &active_choice.code);
}

static void close_descriptor(struct counter_thread *thread, bool forked)
{
    (void)forked;
    perf_descriptor_close(&thread->descriptor);
}

static void pause_descriptor(struct counter_thread *thread)
{
    struct perf_reading reading = {.total = NO_READING};
    perf_descriptor_read(&thread->descriptor, &reading);
    pause_at(thread, reading.total);
    if (reading.idle_time != thread->idle_time)
        thread->flags |= TRACE_FLAG_COUNTER_OFF;
}

/* If the program has closed the descriptor, the event is opened again. */
static void resume_descriptor(struct counter_thread *thread)
{
    struct perf_reading reading = {.total = NO_READING};
    if (!perf_descriptor_read(&thread->descriptor, &reading)) {
        /* This path is longer than the one that was calibrated. */
        thread->flags |= active_choice.by_descriptor ? TRACE_FLAG_COUNTER_OFF : 0;
        perf_descriptor_close(&thread->descriptor);
        if (open_descriptor(thread) == 0)
            perf_descriptor_read(&thread->descriptor, &reading);
    }
    thread->resumed_at = reading.total;
    thread->idle_time = reading.idle_time;
}

static bool read_other_descriptor(const struct counter_thread *thread, uint64_t *count)
{
    struct perf_reading reading;
    return perf_descriptor_read(&thread->descriptor, &reading) &&
           reading.idle_time == thread->idle_time && count_up_to(thread, reading.total, count);
}

static int32_t open_hardware(struct counter_thread *thread)
{
    return hardware_open(thread, &active_choice);
}

const char *counter_kind_name(enum counter_kind kind)
{
    static const char *const names[COUNTER_NAMED_KINDS] = {
        [COUNTER_MINUS_INTERRUPTS] = "instructions-minus-irqs:u",
        [COUNTER_TRANSLATED] = "instructions:soft",
        [COUNTER_INSTRUCTIONS] = "instructions:u",
        [COUNTER_MINUS_EXCEPTIONS] = "instructions-minus-r0420:u",
        [COUNTER_CPU_TIME] = "cpu-time",
        [COUNTER_WALL_TIME] = "wall-time",
        [COUNTER_ZERO] = "zero",
    };
    return names[kind];
}

static const char *unit_of(const struct counter_choice *choice)
{
    if (choice->kind == COUNTER_CPU_TIME || choice->kind == COUNTER_WALL_TIME)
        return "nanoseconds";
    if (choice->kind < COUNTER_CPU_TIME)
        return "instructions";
    return perf_is_clock(choice->code.type, choice->code.config) ? "nanoseconds" : "events";
}

static void bind_functions(struct counter *counter)
{
    switch (active_choice.by_descriptor ? COUNTER_EVENT_BY_DESCRIPTOR
                                        : (enum counter_kind)active_choice.kind) {
    case COUNTER_ZERO:
        break;
    case COUNTER_TRANSLATED:
        counter->translated = true;
        counter->pause = counter->resume = flag_untranslated;
        break;
    case COUNTER_CPU_TIME:
    case COUNTER_WALL_TIME:
        counter->pause = pause_clock;
        counter->resume = resume_clock;
        counter->read_other = read_other_clock;
        break;
    case COUNTER_EVENT_BY_DESCRIPTOR:
        counter->open = open_descriptor;
        counter->close = close_descriptor;
        counter->pause = pause_descriptor;
        counter->resume = resume_descriptor;
        counter->read_other = read_other_descriptor;
        break;
    case COUNTER_MINUS_INTERRUPTS:
    case COUNTER_INSTRUCTIONS:
    case COUNTER_MINUS_EXCEPTIONS:
    case COUNTER_EVENT_BY_REGISTER:
        counter->open = open_hardware;
        hardware_bind(&active_choice, counter);
        break;
    }
}

const struct counter *counter_activate(const struct counter_choice *choice)
{
    static const char *const fault_names[4] = {"included", "subtracted", "free"};
    static struct counter counter;
    active_choice = *choice;
    counter = (struct counter){
        .unit = unit_of(choice),
        .exact = choice->exact,
        .needs_calibration =
            choice->kind == COUNTER_INSTRUCTIONS || counter_kind_subtracts(choice->kind),
        .open = open_nothing,
        .close = close_nothing,
        .pause = read_nothing,
        .resume = read_nothing,
        .read_other = read_other_unchanged,
    };
    struct text name = text_in(counter.name, sizeof counter.name);
    text_append(&name, choice->kind < COUNTER_NAMED_KINDS ? counter_kind_name(choice->kind)
                                                          : choice->event_name);
    if (counter.needs_calibration && CPU_IS_X86)
        counter.page_faults =
            fault_names[choice->kind == COUNTER_MINUS_EXCEPTIONS ? FAULTS_SUBTRACTED
                                                                 : choice->page_faults];
    bind_functions(&counter);
    return &counter;
}

void counter_restart_events(const struct counter *counter, struct counter_thread *thread)
{
    if (counter->open == open_nothing || SYSTEM_CALL(SYS_gettid) != thread->thread_id)
        return;
    thread->flags |= TRACE_FLAG_COUNTER_OFF;
    counter->close(thread, false);
    counter->open(thread);
}

#include "shim/counter/hardware.h"

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "shim/counter/hardware_layout.h"
#include "shim/pmu/cores.h"
#include "shim/pmu/cpu.h"

#include <errno.h>

enum {
    MAIN_EVENT,
    INTERRUPT_EVENT,
    MAX_EVENTS,
    FAULT_RING = MAX_EVENTS, /* its pages follow theirs; zeros unless faults are subtracted */
    NARROWEST_REGISTER = 32,
    STOP_ATTEMPTS = 8,
};

/* One consistent view of an event's page and register. */
struct capture {
    uint32_t sequence;
    uint32_t index;
    int64_t offset;
    uint64_t idle_time;
    uint64_t raw;
};

/* The first of a thread's pages; its events' pages follow. The kernel gives a forked child no event
 * pages and this page zeroed, so the child finds the counter off however it was forked. */
struct hardware_state {
    uint64_t register_id; /* 0 while the fast path must not be taken */
    uint64_t guard;
    uint64_t interrupt_register_id;
    uint64_t interrupt_guard;
    uint64_t mask; /* the bits of a raw reading that the fast path uses */
    const volatile struct perf_event_mmap_page *pages[MAX_EVENTS]; /* NULL unless open */
    struct capture captures[MAX_EVENTS];
    uint64_t fault_head; /* part of the capture */

    /* The base. It is never later than the last resume. */
    uint64_t totals[MAX_EVENTS]; /* that of interrupts includes page faults */
    uint64_t raw;
    uint64_t idle_time;
    uint32_t uncounted_intervals;
};

CHECK_OFFSET(struct counter_thread, count, COUNTER_COUNT);
CHECK_OFFSET(struct counter_thread, resumed_at, COUNTER_RESUMED_AT);
CHECK_OFFSET(struct counter_thread, state, COUNTER_STATE);
CHECK_OFFSET(struct hardware_state, register_id, STATE_REGISTER_ID);
CHECK_OFFSET(struct hardware_state, guard, STATE_GUARD);
CHECK_OFFSET(struct hardware_state, interrupt_register_id, STATE_INTERRUPT_REGISTER_ID);
CHECK_OFFSET(struct hardware_state, interrupt_guard, STATE_INTERRUPT_GUARD);
CHECK_OFFSET(struct hardware_state, mask, STATE_MASK);
CHECK_OFFSET(struct hardware_state, pages, STATE_PAGE);
CHECK_OFFSET(struct hardware_state, captures, STATE_CAPTURES);
CHECK_OFFSET(struct hardware_state, captures[1], STATE_CAPTURES + CAPTURE_SIZE);
CHECK_OFFSET(struct hardware_state, fault_head, STATE_FAULT_HEAD);
CHECK_OFFSET(struct capture, sequence, CAPTURE_SEQUENCE);
CHECK_OFFSET(struct capture, index, CAPTURE_INDEX);
CHECK_OFFSET(struct capture, offset, CAPTURE_OFFSET);
CHECK_OFFSET(struct capture, idle_time, CAPTURE_IDLE_TIME);
CHECK_OFFSET(struct capture, raw, CAPTURE_RAW);
CHECK_OFFSET(struct perf_event_mmap_page, lock, PERF_PAGE_LOCK);
CHECK_OFFSET(struct perf_event_mmap_page, index, PERF_PAGE_LOCK + CAPTURE_INDEX);
CHECK_OFFSET(struct perf_event_mmap_page, offset, PERF_PAGE_OFFSET);
CHECK_OFFSET(struct perf_event_mmap_page, time_enabled, PERF_PAGE_TIME_ENABLED);
CHECK_OFFSET(struct perf_event_mmap_page, time_running, PERF_PAGE_TIME_RUNNING);
CHECK_OFFSET(struct perf_event_mmap_page, data_head, PERF_PAGE_DATA_HEAD);

/* For threads that have no page of their own. Never written. */
static struct hardware_state stateless;

static uint32_t event_count(const struct counter_choice *choice)
{
    return counter_kind_subtracts(choice->kind) ? MAX_EVENTS : 1;
}

static const struct hardware_reader *reader_for(const struct counter_choice *choice)
{
    return &hardware_readers[choice->serializer][event_count(choice) - 1];
}

#if defined(__x86_64__)

const char *serializer_name(enum serializer serializer)
{
    static const char *const names[SERIALIZER_COUNT] = {"lfence", "cpuid", "mfence", "serialize"};
    return names[serializer];
}

/* The fast path reads a register before it learns that the thread has moved, and rdpmc faults on
 * one that the core lacks. */
static bool exists_on_every_core(uint32_t register_id)
{
    enum { FIXED = 0x40000000, COMMON_FIXED = 3, COMMON_GENERAL = 6 };
    return register_id < COMMON_GENERAL || register_id - FIXED < COMMON_FIXED;
}

static uint64_t make_guard(const struct capture *capture, uint64_t watched_half)
{
    return (capture->index ^ watched_half) << 32 | capture->sequence;
}

/* A guard packs a page's sequence number and index with half a register, so that one comparison
 * shows that none has changed: the main register's high half, and the interrupt register's low. */
static bool arm_fast_path(struct hardware_state *state, const struct counter_choice *choice)
{
    for (uint32_t event = 0; event < event_count(choice); event++)
        if (choice->mixed_cores && !exists_on_every_core(state->captures[event].index - 1))
            return false;
    const struct capture *const counted = &state->captures[MAIN_EVENT];
    const struct capture *const interrupts = &state->captures[INTERRUPT_EVENT];
    state->mask = UINT32_MAX;
    state->guard = make_guard(counted, counted->raw >> 32);
    state->interrupt_guard = make_guard(interrupts, interrupts->raw + state->fault_head);
    state->interrupt_register_id = interrupts->index - 1;
    state->register_id = UINT64_C(1) << 32 | (counted->index - 1); /* rdpmc ignores the high half */
    return true;
}

static bool switch_is_off(const volatile struct perf_event_mmap_page *page)
{
    return !page->cap_bit0_is_deprecated || !page->cap_user_rdpmc;
}

#else

const char *serializer_name(enum serializer serializer)
{
    (void)serializer;
    return "isb";
}

static bool arm_fast_path(struct hardware_state *state, const struct counter_choice *choice)
{
    (void)choice;
    state->mask = UINT64_MAX >> (64 - state->pages[MAIN_EVENT]->pmc_width);
    state->guard = state->captures[MAIN_EVENT].sequence;
    state->register_id = state->captures[MAIN_EVENT].index;
    return true;
}

/* Here the page claims cap_user_rdpmc even while kernel.perf_user_access is 0. */
static bool switch_is_off(const volatile struct perf_event_mmap_page *page)
{
    int64_t access = 1;
    if (page->index == 0)
        perf_read_setting("/proc/sys/kernel/perf_user_access", &access);
    return !page->cap_user_rdpmc || access == 0;
}

#endif

void hardware_explain(int32_t error, struct text *message)
{
    const bool hybrid = perf_read_setting(PERF_DEVICES "/cpu_core/rdpmc", &(int64_t){0});
    if (error != -ENOTTY)
        perf_explain(error, message);
    else if (CPU_IS_X86)
        text_format(message,
                    "rdpmc is switched off; run `echo 1 | sudo tee " PERF_DEVICES "/%s/rdpmc`",
                    hybrid ? "cpu_core" : "cpu");
    else
        text_append(message, "reading counters from user space is switched off; run `sudo sysctl "
                             "kernel.perf_user_access=1` (Linux 5.17 or later)");
}

static void *event_page(const struct counter_thread *thread, uint32_t event)
{
    return (char *)thread->pages + (1 + event) * perf_page_size();
}

static uint64_t faults_so_far(const struct counter_thread *thread)
{
    const volatile struct perf_event_mmap_page *const ring = event_page(thread, FAULT_RING);
    return thread->choice->page_faults == FAULTS_SUBTRACTED ? perf_faults_at(ring->data_head) : 0;
}

static void close_events(struct counter_thread *thread)
{
    struct hardware_state *const state = thread->state;
    state->register_id = 0;
    state->pages[MAIN_EVENT] = state->pages[INTERRUPT_EVENT] = NULL;
    perf_unmap(event_page(thread, MAIN_EVENT), MAX_EVENTS + PERF_FAULT_RING_PAGES);
}

/* Leaves no descriptor open, so the program has none to trip over or to close. */
static int32_t map_events(const struct counter_thread *thread)
{
    const struct counter_choice *const choice = thread->choice;
    const int32_t leader =
        perf_open_mapped(&choice->code, PERF_NO_LEADER, event_page(thread, MAIN_EVENT));
    if (leader < 0)
        return leader;
    int32_t member = 0;
    if (event_count(choice) == MAX_EVENTS) {
        const struct perf_code interrupts = {
            .type = cores_raw_type(&choice->code),
            .config = choice->interrupt_config,
            .exclusions = PERF_OWN_CODE,
        };
        member = perf_open_mapped(&interrupts, leader, event_page(thread, INTERRUPT_EVENT));
        if (member >= 0) {
            SYSTEM_CALL(SYS_close, member);
            void *const ring = event_page(thread, FAULT_RING);
            member = choice->page_faults == FAULTS_SUBTRACTED ? perf_map_fault_ring(ring)
                                                              : perf_map_state_page(ring);
        }
    }
    SYSTEM_CALL(SYS_close, leader);
    return member < 0 ? member : 0;
}

static int32_t check_page(const volatile struct perf_event_mmap_page *page)
{
    if (switch_is_off(page))
        return -ENOTTY;
    if (page->pmc_width < NARROWEST_REGISTER || page->pmc_width > 64)
        return -EOPNOTSUPP;
    return page->index == 0 ? -EBUSY : 0;
}

static int32_t open_events(struct counter_thread *thread)
{
    int32_t error = map_events(thread);
    for (uint32_t event = 0; error == 0 && event < event_count(thread->choice); event++) {
        thread->state->pages[event] = event_page(thread, event);
        error = check_page(thread->state->pages[event]);
    }
    if (error != 0)
        close_events(thread);
    return error;
}

int32_t hardware_open(struct counter_thread *thread, const struct counter_choice *choice)
{
    thread->choice = choice;
    thread->state = &stateless;
    const int32_t error = perf_map_state_page(thread->pages);
    if (error != 0)
        return error;
    thread->state = thread->pages;
    return open_events(thread);
}

static void hardware_close(struct counter_thread *thread, bool forked)
{
    (void)forked;
    thread->state = &stateless;
    perf_unmap(thread->pages, COUNTER_PAGES_PER_THREAD);
}

static uint64_t total_at_resume(const struct counter_thread *thread)
{
    const struct hardware_state *const state = thread->state;
    return state->totals[MAIN_EVENT] + ((thread->resumed_at - state->raw) & state->mask);
}

static uint64_t excess(uint64_t minuend, uint64_t subtrahend)
{
    return (int64_t)(minuend - subtrahend) > 0 ? minuend - subtrahend : 0;
}

static void rebase_on_capture(struct hardware_state *state, const struct counter_choice *choice)
{
    for (uint32_t event = 0; event < event_count(choice); event++) {
        const struct capture *const capture = &state->captures[event];
        state->totals[event] =
            perf_total(capture->offset, capture->raw, state->pages[event]->pmc_width);
    }
    state->totals[INTERRUPT_EVENT] += perf_faults_at(state->fault_head);
    state->raw = state->captures[MAIN_EVENT].raw;
    state->idle_time = state->captures[MAIN_EVENT].idle_time;
    if (!arm_fast_path(state, choice))
        state->register_id = 0;
}

/* Without a capture. The interval is flagged, but keeps whatever the pages say was counted. */
static void rebase_uncounted(struct counter_thread *thread)
{
    struct hardware_state *const state = thread->state;
    state->register_id = 0;
    state->raw = thread->resumed_at = 0;
    for (uint32_t event = 0; event < MAX_EVENTS && state->pages[event]; event++) {
        struct perf_reading reading;
        if (perf_page_read(state->pages[event], PERF_OWNER, &reading))
            state->totals[event] =
                reading.total + (event == INTERRUPT_EVENT ? faults_so_far(thread) : 0);
    }
}

void hardware_finish_pause(struct counter_thread *thread, int64_t overshoot)
{
    struct hardware_state *const state = thread->state;
    if (overshoot < 0)
        thread->flags |= TRACE_FLAG_COUNTER_OFF;
    if (!state->pages[MAIN_EVENT])
        return;

    uint64_t start = total_at_resume(thread);
    const uint64_t interrupts_before = state->totals[INTERRUPT_EVENT];
    if (overshoot < 0) {
        rebase_uncounted(thread);
    } else {
        if (state->captures[MAIN_EVENT].idle_time != state->idle_time)
            thread->flags |= TRACE_FLAG_COUNTER_OFF;
        if (thread->choice->kind != COUNTER_EVENT_BY_REGISTER)
            start += (uint64_t)overshoot;
        rebase_on_capture(state, thread->choice);
    }
    const uint64_t interrupts = excess(state->totals[INTERRUPT_EVENT], interrupts_before);
    thread->count += excess(state->totals[MAIN_EVENT], start + interrupts);
    thread->interrupts += interrupts;
}

/* A pinned event that once finds no counter stays off for good, so only a new one can count again.
 * A vfork child shares this state with its parent, and must not replace the parent's events. */
static bool reopen_if_due(struct counter_thread *thread)
{
    if (!perf_retry_is_due(&thread->state->uncounted_intervals) ||
        SYSTEM_CALL(SYS_gettid) != thread->thread_id)
        return false;
    close_events(thread);
    return open_events(thread) == 0;
}

static bool capture_now(struct counter_thread *thread)
{
    return thread->state->pages[MAIN_EVENT] &&
           reader_for(thread->choice)->capture(thread, thread->state) >= 0;
}

bool hardware_rearm(struct counter_thread *thread, uint32_t attempt)
{
    struct hardware_state *const state = thread->state;
    if (state == &stateless)
        return false;
    if (attempt < READ_ATTEMPTS &&
        (capture_now(thread) || (reopen_if_due(thread) && capture_now(thread)))) {
        rebase_on_capture(state, thread->choice);
        if (state->register_id != 0) {
            state->uncounted_intervals = 0;
            return true;
        }
    }
    rebase_uncounted(thread);
    return false;
}

static bool read_stopped(const struct counter_thread *thread, uint64_t *count)
{
    const struct hardware_state *const state = thread->state;
    struct perf_reading readings[MAX_EVENTS] = {0};
    for (uint32_t event = 0; event < event_count(thread->choice); event++) {
        const volatile struct perf_event_mmap_page *const page = state->pages[event];
        if (!page || !perf_page_read(page, PERF_OTHER_THREAD, &readings[event]))
            return false;
    }
    if (readings[MAIN_EVENT].idle_time != state->idle_time)
        return false;
    const uint64_t interrupts = excess(readings[INTERRUPT_EVENT].total + faults_so_far(thread),
                                       state->totals[INTERRUPT_EVENT]);
    *count =
        thread->count + excess(readings[MAIN_EVENT].total, total_at_resume(thread) + interrupts);
    return true;
}

/* A page holds the whole count only while its thread is off the CPU. A thread that is running is
 * therefore confined for a moment to the caller's CPU, where it has to wait. */
static bool hardware_read_other(const struct counter_thread *owner, uint64_t *count)
{
    /* The owner may not have opened its counter yet, and its object may be cleared for reuse. */
    const struct counter_thread copy = *(const volatile struct counter_thread *)owner;
    const struct counter_thread *const thread = &copy;
    if (!thread->state || !thread->choice || thread->state->register_id == 0)
        return false;
    if (read_stopped(thread, count))
        return true;
    struct cpu_set allowed;
    struct cpu_set own;
    if (!cpu_set_of_thread(thread->thread_id, &allowed) || !cpu_set_of_thread(0, &own))
        return false;
    bool done = false;
    for (uint32_t attempt = 0; attempt < STOP_ATTEMPTS && !done; attempt++) {
        cpu_set_share_with_caller(thread->thread_id);
        done = read_stopped(thread, count) && owner->resumed_at == copy.resumed_at &&
               owner->count == copy.count;
    }
    cpu_set_apply(thread->thread_id, &allowed);
    cpu_set_apply(0, &own);
    return done;
}

void hardware_bind(const struct counter_choice *choice, struct counter *counter)
{
    counter->serializer = serializer_name(choice->serializer);
    counter->close = hardware_close;
    counter->pause = reader_for(choice)->pause;
    counter->resume = reader_for(choice)->resume;
    counter->read_other = hardware_read_other;
}

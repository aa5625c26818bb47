#include "shim/counter/self_test.h"

#include "shim/common/system.h"
#include "shim/counter/activate.h"
#include "shim/counter/hardware.h"

#include <sys/mman.h>
#include <time.h>

enum {
    FIRST_ITERATIONS = 256,
    EMPTY_LOOPS = 5,
    LONGEST_SHORT_LOOP = 8,
    FRESH_PAGES = 8,
    /* Each half of a round grows to this many nanoseconds, so that most interrupts land in a loop.
     */
    LOOP_TIME = 200000,
    LONGEST_TICK = 10000000,
    CONVINCING_INTERRUPTS = 2,
    SPECULATED_LOCKS_EVENT = 0x0825,
    LOCKED_INSTRUCTIONS = 16,
};

/* A round is many short loops, which show a read that is not sharp, and one long loop, which
 * catches interrupts. A test ends after `rounds`, once it has seen either `interrupts` or `ticks`
 * of CPU time. */
struct plan {
    uint32_t rounds;
    uint32_t short_loops; /* in the first round */
    uint32_t interrupts;
    uint32_t ticks;
};

static const struct plan plans[] = {
    [SELF_TEST_GLANCE] = {.rounds = 1},
    [SELF_TEST_BRIEF] = {.rounds = 4, .short_loops = 16, .interrupts = 4, .ticks = 5},
    [SELF_TEST_THOROUGH] = {.rounds = 4, .short_loops = 16, .interrupts = 25, .ticks = 25},
};

struct probe {
    const struct counter *counter;
    struct counter_thread thread;
};

/* The counter's own pages, and then those that a test may touch. */
static size_t probe_size(void)
{
    return (COUNTER_PAGES_PER_THREAD + FRESH_PAGES) * perf_page_size();
}

static int32_t open_probe(struct probe *probe, const struct counter_choice *choice)
{
    *probe =
        (struct probe){counter_activate(choice), {.thread_id = (int32_t)SYSTEM_CALL(SYS_gettid)}};
    const int64_t pages = SYSTEM_CALL(SYS_mmap, 0, probe_size(), PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (system_failed(pages))
        return (int32_t)pages;
    probe->thread.pages = (void *)pages;
    SYSTEM_CALL(SYS_madvise, pages, probe_size(), MADV_NOHUGEPAGE);
    return probe->counter->open(&probe->thread);
}

static void close_probe(struct probe *probe)
{
    if (!probe->thread.pages)
        return;
    probe->counter->close(&probe->thread, false);
    SYSTEM_CALL(SYS_munmap, probe->thread.pages, probe_size());
}

/* Returns the count less the loop's length. Never inlined, so that this overhead is constant. */
__attribute__((noinline)) static int64_t measure(struct probe *probe, uint64_t iterations)
{
    struct counter_thread *const thread = &probe->thread;
    thread->count = thread->interrupts = thread->flags = 0;
    probe->counter->resume(thread);
    hardware_known_loop(iterations);
    probe->counter->pause(thread);
    return (int64_t)(thread->count - iterations * KNOWN_LOOP_LENGTH);
}

static int64_t measure_empty_loop(struct probe *probe)
{
    volatile uint64_t one = 1; /* a constant would get its own copy of `measure` */
    int64_t overhead = measure(probe, one);
    for (uint32_t retry = 0; retry < EMPTY_LOOPS && probe->thread.flags != 0; retry++)
        overhead = measure(probe, one);
    return overhead;
}

/* The median, since an interrupt or a page fault may spoil any one. */
static int64_t measure_overhead(struct probe *probe)
{
    int64_t sorted[EMPTY_LOOPS];
    for (uint32_t filled = 0; filled < EMPTY_LOOPS; filled++) {
        const int64_t overhead = measure_empty_loop(probe);
        uint32_t at = filled;
        for (; at > 0 && sorted[at - 1] > overhead; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = overhead;
    }
    return sorted[EMPTY_LOOPS / 2];
}

static int64_t magnitude(int64_t value)
{
    return value < 0 ? -value : value;
}

void self_test_add(struct self_test *result, uint64_t expected, int64_t deviation, bool flagged)
{
    result->loops++;
    if (flagged) {
        result->flagged_loops++;
        return;
    }
    result->expected += expected;
    result->deviation += deviation;
    if (magnitude(deviation) > magnitude(result->worst))
        result->worst = deviation;
}

/* The coarse clock advances once a timer tick. */
static int64_t tick_length(void)
{
    struct timespec resolution = {0};
    SYSTEM_CALL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec > 0 ? resolution.tv_nsec : LONGEST_TICK;
}

/* Returns whether they took less than LOOP_TIME, and advances `now`. */
static bool run_loops(struct probe *probe, int64_t overhead, uint32_t count,
                      uint64_t least_iterations, int64_t *now, struct self_test *result)
{
    for (uint32_t loop = 0; loop < count; loop++) {
        const uint64_t iterations = least_iterations + loop % LONGEST_SHORT_LOOP;
        const int64_t deviation = measure(probe, iterations) - overhead;
        self_test_add(result, iterations * KNOWN_LOOP_LENGTH, deviation, probe->thread.flags != 0);
        result->interrupts += probe->thread.interrupts;
    }
    const int64_t start = *now;
    *now = system_clock(CLOCK_THREAD_CPUTIME_ID);
    return *now >= 0 && *now - start < LOOP_TIME;
}

static void run_rounds(struct probe *probe, const struct plan *plan, struct self_test *result)
{
    const int64_t overhead = measure_overhead(probe);
    int64_t now = system_clock(CLOCK_THREAD_CPUTIME_ID);
    const int64_t deadline = now + plan->ticks * tick_length();
    uint32_t short_loops = plan->short_loops;
    uint64_t iterations = FIRST_ITERATIONS;
    for (uint32_t round = 0; round < plan->rounds ||
                             (result->interrupts < plan->interrupts && now >= 0 && now < deadline);
         round++) {
        result->short_loops += short_loops;
        if (run_loops(probe, overhead, short_loops, 1, &now, result) && short_loops < UINT16_MAX)
            short_loops *= 2;
        if (run_loops(probe, overhead, 1, iterations, &now, result) && iterations < UINT32_MAX)
            iterations *= 2;
    }
}

int32_t self_test_run(const struct counter_choice *choice, enum self_test_length length,
                      struct self_test *result)
{
    *result = (struct self_test){0};
    struct probe probe;
    const int32_t error = open_probe(&probe, choice);
    if (error == 0)
        run_rounds(&probe, &plans[length], result);
    close_probe(&probe);
    return error;
}

__attribute__((noinline)) static int64_t measure_touching(struct probe *probe)
{
    struct counter_thread *const thread = &probe->thread;
    const size_t page_size = perf_page_size();
    volatile uint8_t *const fresh = (uint8_t *)thread->pages + COUNTER_PAGES_PER_THREAD * page_size;
    thread->count = thread->interrupts = 0;
    probe->counter->resume(thread);
    for (size_t page = 0; page < FRESH_PAGES; page++)
        fresh[page * page_size] = 1;
    probe->counter->pause(thread);
    return (int64_t)thread->count;
}

/* The same stores are counted twice, and fault only the first time. */
enum page_faults self_test_page_faults(struct counter_choice choice)
{
    enum page_faults result = FAULTS_INCLUDED;
    struct probe probe;
    choice.page_faults = FAULTS_SUBTRACTED;
    if (open_probe(&probe, &choice) == 0) {
        const int64_t with_faults = measure_touching(&probe);
        const bool seen = probe.thread.interrupts >= FRESH_PAGES;
        const int64_t shortfall = measure_touching(&probe) - with_faults;
        if (seen && probe.thread.flags == 0 && magnitude(shortfall) <= 1)
            result = FAULTS_SUBTRACTED;
        else if (seen && probe.thread.flags == 0 && magnitude(shortfall - FRESH_PAGES) <= 1)
            result = FAULTS_ADD_NOTHING;
    }
    close_probe(&probe);
    return result;
}

int32_t self_test_open_only(const struct counter_choice *choice)
{
    struct probe probe;
    const int32_t error = open_probe(&probe, choice);
    close_probe(&probe);
    return error;
}

bool self_test_counts(const struct self_test *result)
{
    return (uint64_t)magnitude(result->deviation) < result->expected / 2;
}

bool self_test_is_exact(const struct self_test *result, bool subtracts)
{
    return result->flagged_loops == 0 && magnitude(result->worst) <= 1 &&
           magnitude(result->deviation) <= 1 &&
           (!subtracts || result->interrupts >= CONVINCING_INTERRUPTS);
}

enum spec_lock_map self_test_spec_lock_map(void)
{
    const struct perf_code code = {
        .type = PERF_TYPE_RAW,
        .config = SPECULATED_LOCKS_EVENT,
        .exclusions = PERF_OWN_CODE,
    };
    struct perf_descriptor descriptor;
    if (perf_descriptor_open(&descriptor, &code) != 0)
        return SPEC_LOCK_MAP_UNKNOWN;
    static uint32_t target;
    for (uint32_t done = 0; done < LOCKED_INSTRUCTIONS; done++)
        __atomic_fetch_add(&target, 1, __ATOMIC_SEQ_CST);
    struct perf_reading reading;
    const bool known = perf_descriptor_read(&descriptor, &reading);
    perf_descriptor_close(&descriptor);
    if (!known)
        return SPEC_LOCK_MAP_UNKNOWN;
    return reading.total != 0 ? SPEC_LOCK_MAP_ON : SPEC_LOCK_MAP_OFF;
}

#include "shim/counter/self_test.h"

#include "shim/common/system.h"
#include "shim/counter/hardware.h"

#include <sys/mman.h>
#include <time.h>

enum {
    FIRST_ITERATIONS = 256,
    EMPTY_LOOPS = 5,
    /* Loops grow to this many nanoseconds, so that nearly every interrupt lands inside one. */
    LOOP_TIME = 200000,
    LONGEST_TICK = 10000000,
    CONVINCING_INTERRUPTS = 2,
    SPECULATED_LOCKS_EVENT = 0x0825,
    LOCKED_INSTRUCTIONS = 16,
};

/* A test ends once it has run `loops` and has seen either `interrupts` or `ticks` of CPU time. */
struct plan {
    uint32_t loops;
    uint32_t interrupts;
    uint32_t ticks;
};

static const struct plan plans[] = {
    [SELF_TEST_GLANCE] = {.loops = 1},
    [SELF_TEST_BRIEF] = {.loops = 8, .interrupts = 4, .ticks = 5},
    [SELF_TEST_THOROUGH] = {.loops = 8, .interrupts = 25, .ticks = 25},
};

struct probe {
    struct counter counter;
    struct counter_thread thread;
};

static int32_t open_probe(struct probe *probe, const struct counter_choice *choice)
{
    *probe = (struct probe){.thread.thread_id = (int32_t)SYSTEM_CALL(SYS_gettid)};
    const int64_t pages = SYSTEM_CALL(SYS_mmap, 0, COUNTER_PAGES_PER_THREAD * perf_page_size(),
                                      PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (system_failed(pages))
        return (int32_t)pages;
    probe->thread.pages = (void *)pages;
    hardware_bind(choice, &probe->counter);
    return hardware_open(&probe->thread, choice);
}

static void close_probe(const struct probe *probe)
{
    if (probe->thread.pages)
        SYSTEM_CALL(SYS_munmap, probe->thread.pages, COUNTER_PAGES_PER_THREAD * perf_page_size());
}

/* Returns the count less the loop's length. Never inlined, so that this overhead is constant. */
__attribute__((noinline)) static int64_t measure(struct probe *probe, uint64_t iterations)
{
    struct counter_thread *const thread = &probe->thread;
    thread->count = thread->interrupts = thread->flags = 0;
    probe->counter.resume(thread);
    hardware_known_loop(iterations);
    probe->counter.pause(thread);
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

static void run_loops(struct probe *probe, const struct plan *plan, struct self_test *result)
{
    const int64_t overhead = measure_overhead(probe);
    int64_t now = system_clock(CLOCK_THREAD_CPUTIME_ID);
    const int64_t deadline = now + plan->ticks * tick_length();
    uint64_t iterations = FIRST_ITERATIONS;
    while (result->loops < plan->loops ||
           (result->interrupts < plan->interrupts && now >= 0 && now < deadline)) {
        const int64_t start = now;
        const int64_t deviation = measure(probe, iterations) - overhead;
        self_test_add(result, iterations * KNOWN_LOOP_LENGTH, deviation, probe->thread.flags != 0);
        result->interrupts += probe->thread.interrupts;
        now = system_clock(CLOCK_THREAD_CPUTIME_ID);
        if (now - start < LOOP_TIME && iterations < UINT32_MAX)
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
        run_loops(&probe, &plans[length], result);
    close_probe(&probe);
    return error;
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
        .exclusions = PERF_USER_ONLY,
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

#include "shim/record/regions/benchmark.h"

#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/core/process.h"
#include "shim/record/heap/calls.h"
#include "shim/record/heap/settle.h"
#include "shim/record/regions/markers.h"
#include "shim/trace/run_memory.h"
#include "shim/trace/warning.h"

#include <unistd.h>

enum {
    MARKED_ROLES = 1 << ROLE_PASS | 1 << ROLE_BODY | 1 << ROLE_START | 1 << ROLE_STOP,
    ROLE_SETS = 1 << BENCHMARK_ROLES,
};

static const struct benchmark_plan *const plan = &settings.benchmark_plan;

/* Of all the benchmark's processes. NULL unless there is a region to make. */
static struct {
    uint64_t owner; /* the key of the image that runs the passes; a child may run a harness too */
    uint32_t measuring; /* drivers */
} * shared;

static struct name *region;
/* A function's name as a marked one stands for its set of roles. None reaches the trace. */
static struct name *role_names[ROLE_SETS];
static uint64_t passes_begun;
static uint64_t passes_measured;

static bool has_role(uint32_t roles, enum benchmark_role role)
{
    return roles & 1U << role;
}

static uint32_t roles_of(const struct name *name)
{
    const char *const text = name_text(name);
    uint64_t roles = 0;
    return *text == '\1' && span_to_number(span_of(text + 1), &roles) && roles < ROLE_SETS &&
                   role_names[roles] == name
               ? (uint32_t)roles
               : 0;
}

static bool is_owner(void)
{
    return __atomic_load_n(&shared->owner, __ATOMIC_RELAXED) == process.identity.key;
}

/* False in any image but the first to ask. */
static bool owns_passes(void)
{
    __atomic_compare_exchange_n(&shared->owner, &(uint64_t){0}, process.identity.key, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return is_owner();
}

static bool is_follower(const struct thread *thread)
{
    return !thread->benchmark.drives &&
           !(thread->identity.key == process.identity.key && is_owner());
}

static void warn_of_free_threads(void)
{
    static bool warned;
    if (!(settings.defuse & DEFUSE_SCHEDULE) &&
        !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        trace_warn("a benchmark has further threads, whose work its row may lack; that takes "
                   "instructions:soft and --defuse schedule");
}

static void set_measuring(struct thread *thread, bool measuring)
{
    struct benchmark_thread *const own = &thread->benchmark;
    if (!own->in_measured_pass || own->measuring == measuring)
        return;
    own->measuring = measuring;
    own->has_measured = true;
    __atomic_add_fetch(&shared->measuring, measuring ? 1U : -1U, __ATOMIC_RELAXED);
    heap_postponed = false;
    markers_record(thread, measuring ? TRACE_BEGIN : TRACE_END, region);
}

static void begin_pass(struct thread *thread)
{
    if (!owns_passes())
        return;
    thread->benchmark.drives = true;
    set_measuring(thread, false);
    markers_share(thread, NULL, false);
    const uint64_t index = __atomic_fetch_add(&passes_begun, 1, __ATOMIC_RELAXED);
    thread->benchmark.in_measured_pass =
        index >= plan->warm_passes && index - plan->warm_passes < plan->measured_passes;
    thread->benchmark.has_measured = false;
}

/* The iterations are the evidence that the region is what the plan meant, so a pass has none unless
 * measuring both started and stopped within it. */
static void end_pass(struct thread *thread, uint64_t iterations)
{
    struct benchmark_thread *const own = &thread->benchmark;
    if (!own->in_measured_pass)
        return;
    char number[TRACE_MAX_NUMBER_SIZE * 3];
    struct text text = text_in(number, sizeof number);
    text_format(&text, "%lu", own->has_measured && !own->measuring ? iterations : 0);
    define_fact(TRACE_FACT_ITERATIONS, number);
    set_measuring(thread, false);
    own->in_measured_pass = false;
    __atomic_add_fetch(&passes_measured, 1, __ATOMIC_RELAXED);
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (thread_state_of(&other->base) == THREAD_RUNNING && is_follower(other))
            warn_of_free_threads();
}

/* Of calls that nest, only the outermost matters. */
static bool is_outermost(uint32_t *depth, enum trace_tag edge)
{
    return edge == TRACE_BEGIN ? ++*depth == 1 : *depth > 0 && --*depth == 0;
}

static void follow_roles(struct thread *thread, enum trace_tag edge, uint32_t roles)
{
    struct benchmark_thread *const own = &thread->benchmark;
    const bool calling = edge == TRACE_BEGIN;
    const bool frames_pass = has_role(roles, ROLE_PASS) && is_outermost(&own->pass_depth, edge);
    if (frames_pass && calling)
        begin_pass(thread);
    if (has_role(roles, ROLE_BODY) && is_outermost(&own->body_depth, edge))
        set_measuring(thread, calling);
    if (has_role(roles, ROLE_START) && is_outermost(&own->start_depth, edge) && !calling)
        set_measuring(thread, true);
    if (has_role(roles, ROLE_STOP) && calling)
        set_measuring(thread, false);
    if (frames_pass && !calling && !plan->functions[ROLE_TALLY])
        end_pass(thread, plan->iterations);
}

bool benchmark_follow_call(struct thread *thread, enum trace_tag edge, const struct name *name)
{
    const uint32_t roles = shared ? roles_of(name) : 0;
    if (roles)
        follow_roles(thread, edge, roles);
    return roles;
}

void benchmark_enter_pass(struct thread *thread)
{
    if (shared)
        follow_roles(thread, TRACE_BEGIN, 1 << ROLE_PASS | 1 << ROLE_BODY);
}

void benchmark_leave_pass(struct thread *thread)
{
    if (shared)
        follow_roles(thread, TRACE_END, 1 << ROLE_PASS | 1 << ROLE_BODY);
}

bool benchmark_is_ahead_of(const struct thread *thread)
{
    return UNLIKELY(shared) && is_follower(thread) &&
           (thread->shared_region != NULL) !=
               (__atomic_load_n(&shared->measuring, __ATOMIC_RELAXED) > 0);
}

void benchmark_catch_up(struct thread *thread)
{
    heap_postponed = false;
    markers_share(thread, thread->shared_region ? NULL : region, false);
}

/* This runs in the place of the program's function, and so is seen as the program's own exit. */
static void exit_as_program(void)
{
    if (process.backend->sees_system_calls)
        SYSTEM_CALL(SYS_exit_group, 0);
    _exit(0);
}

static void enter_adopted(struct thread *thread, struct call *call)
{
    static bool settled;
    const uint32_t roles = roles_of(call->hook->name);
    if (!owns_passes())
        return;
    const bool finished =
        __atomic_load_n(&passes_measured, __ATOMIC_RELAXED) >= plan->measured_passes;
    if (has_role(roles, ROLE_SETTLE) && !settled)
        settled = heap_settle(thread);
    if (has_role(roles, ROLE_COUNT_IN_SECOND))
        call->arguments[1] = plan->iterations;
    if (has_role(roles, ROLE_COUNT_IN_THIRD))
        call->arguments[2] = plan->iterations;
    if (has_role(roles, ROLE_TALLY)) {
        const uint64_t *const words = (const uint64_t *)call->arguments[0];
        set_measuring(thread, false);
        end_pass(thread, words[1] + words[2]);
    }
    if (has_role(roles, ROLE_PASS) && finished && plan->ends_process)
        call->target = (uintptr_t)exit_as_program;
}

struct name *benchmark_adopt(const struct function *function, uint32_t roles)
{
    if (!shared)
        return NULL;
    char buffer[8];
    struct text text = text_in(buffer, sizeof buffer);
    text_format(&text, "\1%u", roles);
    struct name *const name = role_names[roles] = name_intern(span_of(buffer));
    const struct hook model = {
        .symbol = "a function of the harness", .name = name, .enter = enter_adopted};
    if (name &&
        (roles & ~(uint32_t)MARKED_ROLES || (has_role(roles, ROLE_PASS) && plan->ends_process)))
        divert_with_copy(function, &model, HOOK_BEFORE);
    return roles & MARKED_ROLES ? name : NULL;
}

void benchmark_start(void)
{
    if (plan->run_id && *plan->name && (region = name_intern(span_of(plan->name))))
        shared = run_memory_map_or_own("benchmark", sizeof *shared, sizeof *shared);
    heap_postponed = shared != NULL;
}

static void start_file(void)
{
    if (!plan->run_id)
        return;
    define_fact(TRACE_FACT_HARNESS, plan->harness);
    if (plan->command)
        define_fact(TRACE_FACT_SUITE, plan->command);
    if (plan->caveat)
        define_fact(TRACE_FACT_CAVEAT, plan->caveat);
    if (*plan->name)
        define_fact(TRACE_FACT_BENCHMARK, plan->name);
}

static void reset_thread(struct thread *thread)
{
    thread->benchmark = (struct benchmark_thread){0};
}

static void finish_thread(struct thread *thread)
{
    set_measuring(thread, false);
}

static void note_other_threads(void)
{
    if (shared && __atomic_load_n(&shared->measuring, __ATOMIC_RELAXED))
        warn_of_free_threads();
}

const struct lifecycle benchmark_lifecycle = {
    .file_started = start_file,
    .thread_reset = reset_thread,
    .thread_finishing = finish_thread,
    .threads_changed = note_other_threads,
};

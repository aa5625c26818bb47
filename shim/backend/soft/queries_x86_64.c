#include "shim/backend/soft/queries.h"

#include "shim/common/settings.h"
#include "shim/defuse/cpu_model.h"
#include "shim/record/inputs/inputs.h"
#include "shim/syscalls/rules.h"

#include <asm/prctl.h>
#include <sys/prctl.h>

/* A trip to the dispatcher costs more than rdtsc, so a real one is watched only so often. */
enum { MOST_WATCHED_CALLS = 4096 };

static const uint64_t first_time_stamp = UINT64_C(1) << 40;

static struct input inputs[] = {
    [QUERY_CPUID] = {"cpuid", .defusal = DEFUSE_CPU},
    [QUERY_RDTSC] = {"rdtsc", DEFUSE_CPU, .differs_every_run = true},
    [QUERY_RDTSCP] = {"rdtscp", DEFUSE_CPU, .differs_every_run = true},
    [QUERY_XGETBV] = {"xgetbv", .defusal = DEFUSE_CPU},
    [QUERY_RDPID] = {"rdpid", DEFUSE_CPU, .differs_every_run = true},
};

static void stop_watching(enum query_kind kind)
{
    inputs[kind].calls_unknown = true;
    translate_stop_asking(kind);
}

/* These two make the instructions fault, which they must do in the program and not in the shim. */
static void before_prctl(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const bool of_cpuid = request->rule->number == SYS_arch_prctl;
    if ((int32_t)request->arguments[0] != (of_cpuid ? ARCH_SET_CPUID : PR_SET_TSC))
        return;
    stop_watching(of_cpuid ? QUERY_CPUID : QUERY_RDTSC);
    stop_watching(of_cpuid ? QUERY_CPUID : QUERY_RDTSCP);
}

void queries_start(void)
{
    static const struct syscall_rule rules[] = {
        {SYS_prctl, .before = before_prctl},
        {SYS_arch_prctl, .before = before_prctl},
        {0},
    };
    syscall_rules_add(rules);
    if (settings.defuse & DEFUSE_CPU)
        return;
    translate_stop_asking(QUERY_XGETBV);
    translate_stop_asking(QUERY_RDPID);
}

/* One tick for each instruction that a thread has run since it last looked. The threads share the
 * sum, so it never goes back. */
static uint64_t time_stamp(struct thread *thread)
{
    static uint64_t ticks;
    const uint64_t count = thread->base.counter.count;
    const uint64_t passed = count - thread->count_at_time_stamp;
    thread->count_at_time_stamp = count;
    return first_time_stamp + __atomic_add_fetch(&ticks, passed, __ATOMIC_RELAXED);
}

bool queries_answer(void *thread, struct translate_query *query)
{
    uint32_t *const registers = query->registers;
    if (!(settings.defuse & DEFUSE_CPU))
        return false;
    if (query->kind == QUERY_CPUID) {
        cpu_model_identify(registers[0], registers[2], registers);
        return true;
    }
    const uint64_t value = query->kind == QUERY_XGETBV  ? CPU_MODEL_XCR0
                           : query->kind == QUERY_RDPID ? 0
                                                        : time_stamp(thread);
    registers[0] = (uint32_t)value;
    registers[2] = 0;
    registers[3] = (uint32_t)(value >> 32);
    return true;
}

bool queries_note_and_answer(void *thread, struct translate_query *query)
{
    struct input *const input = &inputs[query->kind];
    input_note(thread, input,
               &(struct stack_place){query->pc, query->stack_pointer, &query->frame_pointer});
    if (!(settings.defuse & DEFUSE_CPU) && input->calls >= MOST_WATCHED_CALLS)
        stop_watching(query->kind);
    return queries_answer(thread, query);
}

#include "shim/defuse/requests.h"

#include "shim/common/settings.h"
#include "shim/divert/divert.h"
#include "shim/process.h"

enum { SYSTEM_CALL_LIMIT = 512, LIST_COUNT = 4, SCRATCH_SIZE = 16 << 10 };

/* A list has one rule at most for a call. Each row ends with a null. */
static const struct request_rule *rules_by_number[SYSTEM_CALL_LIMIT][LIST_COUNT + 1];

static const struct request_rule *const *rules_for(uint64_t number)
{
    static const struct request_rule *const none;
    return number < SYSTEM_CALL_LIMIT ? rules_by_number[number] : &none;
}

void requests_before(struct thread *thread, uint64_t number, struct request *request)
{
    for (const struct request_rule *const *rule = rules_for(number); (request->rule = *rule);
         rule++)
        if (request->rule->before)
            request->rule->before(thread, request);
}

void requests_after(struct thread *thread, uint64_t number, struct request *request)
{
    for (const struct request_rule *const *rule = rules_for(number); (request->rule = *rule);
         rule++)
        if (request->rule->after)
            request->rule->after(thread, request);
}

void *requests_scratch(struct thread *thread, size_t size)
{
    size = round_up(size, 16);
    if (size > SCRATCH_SIZE || (!thread->scratch && !(thread->scratch = memory_keep(SCRATCH_SIZE))))
        return NULL;
    if (thread->scratch_used + size > SCRATCH_SIZE)
        thread->scratch_used = 0;
    thread->scratch_used += size;
    return thread->scratch + thread->scratch_used - size;
}

static struct request request_of(struct call *call, uint64_t *arguments)
{
    return (struct request){
        .rule = call->hook->rule,
        .arguments = arguments,
        .result = (int64_t)call->result,
        .place = call_place(call),
        .entry = instant_of_entry(call),
        .kept = call->kept,
    };
}

static void enter_function(struct thread *thread, struct call *call)
{
    struct request request = request_of(call, call->arguments);
    if (request.rule->before)
        request.rule->before(thread, &request);
}

static void leave_function(struct thread *thread, struct call *call)
{
    struct request request = request_of(call, call->arguments);
    request.rule->after(thread, &request);
}

/* syscall() has the number first. No rule looks at a sixth argument. */
static void enter_syscall(struct thread *thread, struct call *call)
{
    struct request request = request_of(call, call->arguments + 1);
    requests_before(thread, call->arguments[0], &request);
}

static void leave_syscall(struct thread *thread, struct call *call)
{
    struct request request = request_of(call, call->arguments + 1);
    requests_after(thread, call->arguments[0], &request);
}

static void take_up(const struct request_rule *rules)
{
    for (const struct request_rule *rule = rules; rule->before || rule->after; rule++) {
        if (rule->number != NO_SYSTEM_CALL) {
            const struct request_rule **place = rules_by_number[rule->number];
            while (*place)
                place++;
            *place = rule;
        }
        if (rule->symbol && !process.counter->translated)
            divert_in_libc(&(struct hook){.symbol = rule->symbol,
                                          .rule = rule,
                                          .enter = enter_function,
                                          .leave = rule->after ? leave_function : NULL});
    }
}

void requests_start(void)
{
    const bool random = settings.defuse & DEFUSE_RANDOM || settings.hooks & HOOKS_RANDOM;
    take_up(maps_rules);
    if (random) {
        take_up(random_rules);
        entropy_divert_vdso();
    }
    if (settings.defuse & DEFUSE_CLOCK)
        take_up(clock_rules);
    if (settings.defuse & DEFUSE_PID)
        take_up(pid_rules);
    if ((random || settings.defuse & (DEFUSE_CLOCK | DEFUSE_PID)) && !process.counter->translated)
        divert_in_libc(
            &(struct hook){.symbol = "syscall", .enter = enter_syscall, .leave = leave_syscall});
}

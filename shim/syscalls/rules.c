#include "shim/syscalls/rules.h"

enum { SYSTEM_CALL_LIMIT = 512, SCRATCH_SIZE = 16 << 10 };

const struct syscall_rule *syscall_rule_lists[MOST_RULE_LISTS + 1];

/* A list has one rule at most for a call. Each row ends with a null. */
static const struct syscall_rule *rules_by_number[SYSTEM_CALL_LIMIT][MOST_RULE_LISTS + 1];

static const struct syscall_rule *const *rules_for(uint64_t number)
{
    static const struct syscall_rule *const none;
    return number < SYSTEM_CALL_LIMIT ? rules_by_number[number] : &none;
}

void syscall_rules_before(struct thread *thread, uint64_t number, struct syscall_request *request)
{
    for (const struct syscall_rule *const *rule = rules_for(number); (request->rule = *rule);
         rule++)
        if (request->rule->before)
            request->rule->before(thread, request);
}

void syscall_rules_after(struct thread *thread, uint64_t number, struct syscall_request *request)
{
    for (const struct syscall_rule *const *rule = rules_for(number); (request->rule = *rule);
         rule++)
        if (request->rule->after)
            request->rule->after(thread, request);
}

void *syscall_scratch(struct thread *thread, size_t size)
{
    size = round_up(size, 16);
    if (size > SCRATCH_SIZE || (!thread->scratch && !(thread->scratch = memory_keep(SCRATCH_SIZE))))
        return NULL;
    if (thread->scratch_used + size > SCRATCH_SIZE)
        thread->scratch_used = 0;
    thread->scratch_used += size;
    return thread->scratch + thread->scratch_used - size;
}

void syscall_rules_add(const struct syscall_rule *rules)
{
    const struct syscall_rule **list = syscall_rule_lists;
    while (*list)
        list++;
    *list = rules;
    for (const struct syscall_rule *rule = rules; rule->before || rule->after; rule++) {
        if (rule->number == NO_SYSTEM_CALL)
            continue;
        const struct syscall_rule **place = rules_by_number[rule->number];
        while (*place)
            place++;
        *place = rule;
    }
}

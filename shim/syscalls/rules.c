#include "shim/syscalls/rules.h"

#include "shim/base/assert.h"
#include "shim/common/system.h"

enum { SYSTEM_CALL_LIMIT = 512, MOST_RULES = 1024, SCRATCH_SIZE = 16 << 10 };

const struct syscall_rule *syscall_rule_lists[MOST_RULE_LISTS + 1];

/* The rules for a call form a chain, in the order of their lists. A link is an index into
 * `chained`, or 0 at the end. Every process fills these, so they are kept dense. */
static uint16_t first_links[SYSTEM_CALL_LIMIT];
static uint16_t chained_count;
static struct chained_rule {
    const struct syscall_rule *rule;
    uint16_t next;
} chained[1 + MOST_RULES] SPARSE;

static uint16_t first_link(uint64_t number)
{
    return number < SYSTEM_CALL_LIMIT ? first_links[number] : 0;
}

void syscall_rules_before(struct thread *thread, uint64_t number, struct syscall_request *request)
{
    for (uint16_t link = first_link(number); link; link = chained[link].next)
        if ((request->rule = chained[link].rule)->before)
            request->rule->before(thread, request);
}

void syscall_rules_after(struct thread *thread, uint64_t number, struct syscall_request *request)
{
    for (uint16_t link = first_link(number); link; link = chained[link].next)
        if ((request->rule = chained[link].rule)->after)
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
        uint16_t *link = &first_links[rule->number];
        while (*link)
            link = &chained[*link].next;
        ASSERT(chained_count < MOST_RULES);
        *link = ++chained_count;
        chained[*link].rule = rule;
    }
}

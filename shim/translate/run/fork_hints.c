#include "shim/translate/run/fork_hints.h"

#include "shim/common/system.h"

#include <sys/mman.h>

enum {
    /* This bounds the work that a parent does in vain for a child that is one of a kind. */
    MOST_HINTS = 1023,
    /* A process that forks less often would gain less than the shared memory costs. */
    FORKS_WITHOUT_HINTS = 2,
};

/* Children write while the parent reads, so a hint may be torn or lost. */
struct hint_list {
    uint32_t count;
    struct fork_hint hints[MOST_HINTS];
};

static struct hint_list *to_parent;
static struct hint_list *from_children;
static uint32_t forks;

void fork_hints_give(struct fork_hint hint)
{
    if (!to_parent)
        return;
    const uint32_t index = __atomic_fetch_add(&to_parent->count, 1, __ATOMIC_RELAXED);
    if (index < MOST_HINTS)
        to_parent->hints[index] = hint;
    else
        to_parent = NULL;
}

static struct hint_list *map_list(void)
{
    const int64_t result = memory_map_file(sizeof(struct hint_list), PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS, -1);
    return system_failed(result) ? NULL : (struct hint_list *)result;
}

void fork_hints_take(void (*follow)(struct fork_hint hint, void *argument), void *argument)
{
    if (!from_children && forks++ == FORKS_WITHOUT_HINTS)
        from_children = map_list();
    if (!from_children)
        return;
    const uint32_t count = __atomic_load_n(&from_children->count, __ATOMIC_RELAXED);
    for (uint32_t index = 0; index < count && index < MOST_HINTS; index++)
        follow(*(const volatile struct fork_hint *)&from_children->hints[index], argument);
    __atomic_store_n(&from_children->count, 0, __ATOMIC_RELAXED);
}

void fork_hints_start_child(void)
{
    to_parent = from_children;
    from_children = NULL;
    forks = 0;
}

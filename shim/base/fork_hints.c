#include "shim/base/fork_hints.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"

#include <sys/mman.h>

enum {
    /* This bounds the work that a parent does in vain for a child that is one of a kind. */
    MOST_HINTS = 1023,
    /* A process that forks less often would gain less than the shared memory costs. */
    FORKS_WITHOUT_HINTS = 2,
};

struct hint_list {
    uint64_t count;
    struct fork_hint hints[MOST_HINTS];
};

/* Each is NULL, or has a list for every topic. */
static struct hint_list *to_parent;
static struct hint_list *from_children;
static uint64_t forks;

void fork_hints_before_fork(void)
{
    if (__atomic_fetch_add(&forks, 1, __ATOMIC_RELAXED) != FORKS_WITHOUT_HINTS)
        return;
    const int64_t result = memory_map_file(HINT_TOPICS * sizeof(struct hint_list),
                                           PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (!system_failed(result))
        __atomic_store_n(&from_children, (struct hint_list *)result, __ATOMIC_RELEASE);
}

void fork_hints_start_child(void)
{
    to_parent = from_children;
    from_children = NULL;
    forks = 0;
}

void fork_hints_give(enum hint_topic topic, struct fork_hint hint)
{
    struct hint_list *const list = to_parent ? &to_parent[topic] : NULL;
    if (!list || __atomic_load_n(&list->count, __ATOMIC_RELAXED) >= MOST_HINTS)
        return;
    const uint64_t index = __atomic_fetch_add(&list->count, 1, __ATOMIC_RELAXED);
    if (index < MOST_HINTS)
        list->hints[index] = hint;
}

void fork_hints_take(enum hint_topic topic, void (*follow)(struct fork_hint hint, void *argument),
                     void *argument)
{
    struct hint_list *const lists = __atomic_load_n(&from_children, __ATOMIC_ACQUIRE);
    if (!lists)
        return;
    const uint64_t count = __atomic_load_n(&lists[topic].count, __ATOMIC_RELAXED);
    for (uint64_t index = 0; index < count && index < MOST_HINTS; index++)
        follow(*(const volatile struct fork_hint *)&lists[topic].hints[index], argument);
    __atomic_store_n(&lists[topic].count, 0, __ATOMIC_RELAXED);
}

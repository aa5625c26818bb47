#include "shim/base/thread_base.h"

#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"

struct thread_layout thread_layout = {.stack = 256 << 10};

static struct lock lock;
static struct thread_base *threads;
static struct thread_base *retired;

struct thread_base *thread_base_first(void)
{
    return __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
}

void *thread_base_whole_stack(const struct thread_base *thread)
{
    return (uint8_t *)thread - thread_layout.below - COUNTER_PAGES_PER_THREAD * memory_page_size;
}

static struct thread_base *create(size_t size)
{
    static uint32_t created;
    const size_t offset =
        thread_layout.stack + COUNTER_PAGES_PER_THREAD * memory_page_size + thread_layout.below;
    const size_t length = offset + (size > thread_layout.size ? size : thread_layout.size);
    if (created++ < THREADS_WITH_OWN_MAPPINGS)
        memory_place(memory_page_size);
    /* Only the translator asks for room, and the first thread is the likeliest to fill its tables.
     */
    uint8_t *const start = !threads && thread_layout.room
                               ? memory_map_dense(length, thread_layout.room)
                               : memory_map_sparse(length, thread_layout.room);
    if (!start)
        return NULL;
    struct thread_base *const thread = (struct thread_base *)(start + offset);
    thread->counter.pages = thread_base_whole_stack(thread);
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    return thread;
}

struct thread_base *thread_base_take(size_t size, bool (*can_reuse)(struct thread_base *thread))
{
    lock_take(&lock);
    struct thread_base **link = &retired;
    while (*link && !can_reuse(*link))
        link = &(*link)->next_retired;
    struct thread_base *const thread = *link ? *link : create(size);
    if (*link)
        *link = thread->next_retired;
    if (thread) {
        thread->state = THREAD_PREPARED;
        thread->stack_top = thread_base_whole_stack(thread);
    }
    lock_release(&lock);
    return thread;
}

void thread_base_retire(struct thread_base *thread)
{
    lock_take(&lock);
    thread->next_retired = retired;
    retired = thread;
    lock_release(&lock);
}

void thread_base_keep_only(struct thread_base *survivor)
{
    lock_reset(&lock);
    retired = NULL;
    for (struct thread_base *thread = threads; thread; thread = thread->next) {
        if (thread == survivor)
            continue;
        thread->state = THREAD_UNUSED;
        thread_base_retire(thread);
    }
}

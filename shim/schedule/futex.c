#include "shim/schedule/futex.h"

#include "shim/base/mappings.h"
#include "shim/common/system.h"
#include "shim/defuse/ids.h"
#include "shim/schedule/account.h"
#include "shim/trace/identity.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>

enum { MOST_SHARED_RANGES = 256 };

struct shared_range {
    uintptr_t start;
    uintptr_t end;
    struct futex_key key; /* of its start */
};

/* The process's shared mappings, read again on demand once they may have changed. */
static struct shared_range ranges[MOST_SHARED_RANGES] SPARSE;
static size_t range_count;
static bool ranges_are_stale;
static bool ranges_overflowed;

void futex_note_mapping(const struct translate_system_call *call)
{
    const uint64_t *const argument = call->arguments;
    ranges_are_stale |= call->number == SYS_shmat || call->number == SYS_shmdt ||
                        (call->number == SYS_mmap && argument[3] & MAP_SHARED);
    for (size_t i = 0; i < range_count; i++)
        ranges_are_stale |=
            argument[0] < ranges[i].end && argument[0] + argument[1] > ranges[i].start;
}

/* If not all fit, those kept are the one that holds the address and the first ones. */
static void note_range(const struct mapping *mapping, void *argument)
{
    const uintptr_t address = *(const uintptr_t *)argument;
    if (!mapping->shared || memory_is_own(mapping->start))
        return;
    if (range_count == MOST_SHARED_RANGES) {
        ranges_overflowed = true;
        if (address < mapping->start || address >= mapping->end)
            return;
        range_count--;
    }
    /* The top bit sets it apart from an address space. */
    const uint64_t object = scramble(scramble(mapping->device) + mapping->inode) | UINT64_C(1)
                                                                                       << 63;
    ranges[range_count++] =
        (struct shared_range){mapping->start, mapping->end, {object, mapping->offset}};
}

/* The flag alone does not tell: pthread_join waits without it, in private memory. */
static struct futex_key key_of(const struct task *task, uintptr_t address, bool private)
{
    if (!private && ranges_are_stale) {
        range_count = 0;
        ranges_overflowed = false;
        ranges_are_stale = !mappings_visit(note_range, &address) || ranges_overflowed;
    }
    for (const struct shared_range *range = ranges; !private && range < ranges + range_count;
         range++)
        if (address >= range->start && address < range->end)
            return (struct futex_key){range->key.object,
                                      range->key.offset + address - range->start};
    return (struct futex_key){task->address_space, address};
}

static bool is_private(const struct wait *wait)
{
    return wait->arguments[1] & FUTEX_PRIVATE_FLAG;
}

static struct futex_key key_in(const struct wait *wait, size_t index)
{
    return key_of(wait->thread->task, wait->arguments[index], is_private(wait));
}

static bool is_word(uint64_t address)
{
    return address % sizeof(uint32_t) == 0 && system_is_readable(address, sizeof(uint32_t));
}

static uint32_t *word_of(const struct wait *wait)
{
    return (uint32_t *)wait->arguments[0];
}

static struct task *first_waiter(struct futex_key key, uint32_t bits)
{
    struct task *first = NULL;
    FOR_EACH_TASK (task)
        if (task->futex_order && task->futex.offset == key.offset &&
            task->futex.object == key.object && task->futex_bits & bits &&
            task->state != TASK_FREE && (!first || task->futex_order < first->futex_order))
            first = task;
    return first;
}

/* As in the kernel, a limit below 1 counts as 1. */
static int64_t wake(struct futex_key key, int32_t limit, uint32_t bits)
{
    int64_t woken = 0;
    for (struct task *task; (woken < limit || !woken) && (task = first_waiter(key, bits));
         woken++) {
        task->futex_order = 0;
        task_wake(task);
    }
    return woken;
}

void futex_clear_and_wake(const struct task *task, uintptr_t address)
{
    if (!is_word(address))
        return;
    __atomic_store_n((uint32_t *)address, 0, __ATOMIC_SEQ_CST);
    wake(key_of(task, address, false), 1, FUTEX_BITSET_MATCH_ANY);
}

static void join_queue(struct wait *wait, uint32_t bits)
{
    struct task *const task = wait->thread->task;
    task->futex = key_in(wait, 0);
    task->futex_bits = bits;
    task->futex_order = tasks_next_order();
    wait->timeout_result = -ETIMEDOUT;
}

/* The kernel's own wakes, for a dead owner or from outside, reach no queue here. They are for
 * shared futexes, and come with a change of the word. */
static void wait_for_wake(struct wait *wait, uint32_t bits, bool absolute)
{
    struct task *const task = wait->thread->task;
    const uint32_t expected = (uint32_t)wait->arguments[2];
    if (!bits || !wait_set_timeout(wait, wait->arguments[3], 1, absolute))
        return;
    if (*word_of(wait) != expected) {
        wait_answer(wait, -EAGAIN);
        return;
    }
    join_queue(wait, bits);
    wait->events = is_private(wait) ? 0 : EVENT_DEATH;
    wait->restarts = !wait->arguments[3];
    while (wait_again(wait)) {
        const bool changed = wait->events && task->futex_order && is_word(wait->arguments[0]) &&
                             *word_of(wait) != expected &&
                             (wait->listening || *word_of(wait) & FUTEX_OWNER_DIED);
        if (!task->futex_order || changed) {
            wait_answer(wait, 0);
            break;
        }
    }
    task->futex_order = 0;
}

/* A process outside the run may be waiting in the kernel. */
static void wake_waiters(struct wait *wait, uint32_t bits)
{
    const struct futex_key key = key_in(wait, 0);
    const int32_t limit = (int32_t)wait->arguments[2];
    if (!bits)
        return;
    int64_t woken = wake(key, limit, bits);
    if (key.object != wait->thread->task->address_space && woken < limit) {
        const int64_t outside = wait_call_with(wait, 2, (uint64_t)(limit - woken));
        woken += outside > 0 ? outside : 0;
    }
    wait_answer(wait, woken);
}

static void requeue(struct wait *wait, bool compares)
{
    const uint64_t *const argument = wait->arguments;
    const struct futex_key from = key_in(wait, 0);
    const struct futex_key to = key_in(wait, 4);
    if ((int32_t)argument[2] < 0 || (int32_t)argument[3] < 0 ||
        (compares && *word_of(wait) != (uint32_t)argument[5]))
        return;
    int64_t total = (int32_t)argument[2] ? wake(from, (int32_t)argument[2], UINT32_MAX) : 0;
    const int64_t last = schedule->last_ticket;
    struct task *task = NULL;
    for (int32_t left = (int32_t)argument[3];
         left && (task = first_waiter(from, UINT32_MAX)) && task->futex_order <= last;
         left--, total++) {
        task->futex = to;
        task->futex_order = tasks_next_order();
    }
    wait_answer(wait, total);
}

/* The kernel does the operation, and finds nobody to wake. */
static void wake_with_operation(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    if (!is_word(argument[4]))
        return;
    const int32_t old = *(const int32_t *)argument[4];
    const int32_t operand = (int32_t)((uint32_t)argument[5] << 20) >> 20;
    const bool outcomes[16] = {
        [FUTEX_OP_CMP_EQ] = old == operand,
        [FUTEX_OP_CMP_NE] = old != operand,
        [FUTEX_OP_CMP_LT] =
            old<operand, [FUTEX_OP_CMP_LE] = old <= operand, [FUTEX_OP_CMP_GT] = old> operand,
        [FUTEX_OP_CMP_GE] = old >= operand,
    };
    int64_t result = wait_call_with(wait, 0, argument[0]);
    if (result >= 0) {
        result += wake(key_in(wait, 0), (int32_t)argument[2], UINT32_MAX);
        if (outcomes[argument[5] >> 24 & 15])
            result += wake(key_in(wait, 4), (int32_t)argument[3], UINT32_MAX);
    }
    wait_answer(wait, result);
}

static bool is_own_id(const struct wait *wait, uint32_t word)
{
    return ids_real((int32_t)(word & FUTEX_TID_MASK)) == wait->thread->task->id;
}

/* A lock that inherits priority is a plain queue here, whose unlock names the next owner. */
static void lock(struct wait *wait, bool waits)
{
    struct task *const task = wait->thread->task;
    uint32_t *const word = word_of(wait);
    if (waits && !wait_set_timeout(wait, wait->arguments[3], 1, true))
        return;
    if (is_own_id(wait, *word)) {
        wait_answer(wait, -EDEADLK);
        return;
    }
    join_queue(wait, UINT32_MAX);
    wait->events = EVENT_DEATH;
    wait->always_restarts = true;
    wait_answer(wait, -EAGAIN);
    do {
        if (!(*word & FUTEX_TID_MASK)) {
            task->futex_order = 0;
            *word = (*word & FUTEX_OWNER_DIED) | (uint32_t)task->id |
                    (first_waiter(task->futex, UINT32_MAX) ? FUTEX_WAITERS : 0);
        }
        if (is_own_id(wait, *word))
            break;
        __atomic_or_fetch(word, FUTEX_WAITERS, __ATOMIC_SEQ_CST);
    } while (waits && wait_again(wait));
    if (is_own_id(wait, *word))
        wait_answer(wait, 0);
    task->futex_order = 0;
}

static void unlock(struct wait *wait)
{
    const struct futex_key key = key_in(wait, 0);
    struct task *const next = first_waiter(key, UINT32_MAX);
    if (!next || !is_own_id(wait, *word_of(wait)))
        return;
    wake(key, 1, UINT32_MAX);
    *word_of(wait) = (uint32_t)next->id | FUTEX_WAITERS;
    wait_answer(wait, 0);
}

void futex_call(struct wait *wait)
{
    const uint32_t operation = (uint32_t)wait->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    const uint32_t bits = (uint32_t)wait->arguments[5];
    if (!is_word(wait->arguments[0]))
        return;
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        wait_for_wake(wait, operation == FUTEX_WAIT ? UINT32_MAX : bits, operation != FUTEX_WAIT);
        break;
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        wake_waiters(wait, operation == FUTEX_WAKE ? UINT32_MAX : bits);
        break;
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        requeue(wait, operation == FUTEX_CMP_REQUEUE);
        break;
    case FUTEX_WAKE_OP:
        wake_with_operation(wait);
        break;
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        lock(wait, operation != FUTEX_TRYLOCK_PI);
        break;
    case FUTEX_UNLOCK_PI:
        unlock(wait);
        break;
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        account_give_up(wait->thread, "the program requeues to a priority-inheriting futex");
        wait->call->answered = wait->call->repeat = true;
        break;
    default:
        break;
    }
}

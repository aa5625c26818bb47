#include "shim/base/lock.h"

#include "shim/common/system.h"

#include <linux/futex.h>

static uint32_t sleepers;

void lock_take(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;
    if (__atomic_compare_exchange_n(&lock->state, &expected, LOCK_TAKEN, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    __atomic_add_fetch(&sleepers, 1, __ATOMIC_SEQ_CST);
    while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        SYSTEM_CALL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
    __atomic_sub_fetch(&sleepers, 1, __ATOMIC_SEQ_CST);
}

void lock_release(struct lock *lock)
{
    if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
        SYSTEM_CALL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

bool lock_reset(struct lock *lock)
{
    sleepers = 0;
    return __atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELAXED) != LOCK_FREE;
}

bool lock_has_sleepers(void)
{
    return __atomic_load_n(&sleepers, __ATOMIC_SEQ_CST) != 0;
}

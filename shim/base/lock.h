/* A mutex for cold paths. It is only taken while the program's signal handlers are held off. */
#ifndef SHIM_BASE_LOCK_H
#define SHIM_BASE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

enum lock_state { LOCK_FREE, LOCK_TAKEN, LOCK_CONTENDED };

struct lock {
    uint32_t state;
};

void lock_take(struct lock *lock);
void lock_release(struct lock *lock);

/* For the child of a fork, where no other thread is left. Returns whether the lock was held, in
 * which case what it guards may be half changed. */
bool lock_reset(struct lock *lock);

/* Whether any thread is asleep on one of the shim's locks, and so not blocked by the program. */
bool lock_has_sleepers(void);

#endif

/* What a forked child had to translate, for its parent to translate before the next fork.
 *
 * A shell or a server sends child after child through code that it never runs itself. Each would
 * translate that code afresh, and copy every page of the cache that it writes to. So children list
 * their trips to the dispatcher in memory that they share with the parent. These are only hints:
 * the parent translates its own bytes, and passes over what is not constant code there.
 *
 * Under translate_lock. */
#ifndef SHIM_TRANSLATE_RUN_FORK_HINTS_H
#define SHIM_TRANSLATE_RUN_FORK_HINTS_H

#include "shim/translate/cache/cache.h"

/* Exits are numbered from above this. */
enum { HINT_INDIRECT = 0 };

struct fork_hint {
    uintptr_t pc;
    uint32_t exit_number; /* of the branch that led there, or HINT_INDIRECT */
    uint8_t kind;         /* enum entry_kind */
    int8_t ahead;
};

/* Does nothing in a process whose parent takes no hints. */
void fork_hints_give(struct fork_hint hint);

/* Before a fork: passes on the hints that have come since the last one. */
void fork_hints_take(void (*follow)(struct fork_hint hint, void *argument), void *argument);

void fork_hints_start_child(void);

#endif

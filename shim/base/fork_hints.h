/* What a forked child had to work out, for its parent to work out before the next fork.
 *
 * A shell or a server sends child after child through code that it never runs itself. Each would
 * translate and unwind that code afresh, and copy every page that it writes the results to. So
 * children list the addresses in memory that they share with the parent. These are only hints: the
 * parent works from its own memory, and passes over what does not apply there. */
#ifndef SHIM_BASE_FORK_HINTS_H
#define SHIM_BASE_FORK_HINTS_H

#include <stdint.h>

enum hint_topic { HINTS_OF_TRANSLATION, HINTS_OF_FRAMES, HINT_TOPICS };

/* Children write while the parent reads, so a hint may be torn or lost. */
struct fork_hint {
    uintptr_t address;
    /* For translations. */
    uint32_t exit_number;
    uint8_t kind;
    int8_t ahead;
};

void fork_hints_before_fork(void);
void fork_hints_start_child(void);

/* Does nothing in a process whose parent takes no hints. */
void fork_hints_give(enum hint_topic topic, struct fork_hint hint);

/* Passes on the hints that have come since the last call, which must not be under way. */
void fork_hints_take(enum hint_topic topic, void (*follow)(struct fork_hint hint, void *argument),
                     void *argument);

#endif

/* Moving a function's first instructions to a trampoline, on x86-64. */
#ifndef SHIM_DIVERT_TRAMPOLINE_H
#define SHIM_DIVERT_TRAMPOLINE_H

#include "shim/divert/divert.h"

enum { JUMP_SIZE = 5, OPCODE_BREAKPOINT = 0xcc };

struct trampoline {
    uintptr_t stub; /* where the function's callers must be sent */
    size_t room;    /* bytes at the function's start that are no longer needed */
};

/* Moves instructions until `wanted` bytes are free or no more can be, and makes the trampoline the
 * hook's `real`. Returns NULL, or why it cannot be done. It uses the decoder, so callers take turns
 * with the translator. */
const char *trampoline_build(const struct function *function, struct hook *hook, size_t wanted,
                             struct trampoline *built);

#endif

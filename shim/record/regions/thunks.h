/* Seeing a function return, without a frame of the shim's between it and its stack arguments.
 *
 * The return address is replaced by a thunk that stands for that one address for good. So no state
 * can be lost to longjmp or a coroutine, and unwinders find the caller by the thunk's own rules. */
#ifndef SHIM_RECORD_REGIONS_THUNKS_H
#define SHIM_RECORD_REGIONS_THUNKS_H

#define THUNK_COUNT 16384
/* The steps are the instructions that a return through a thunk runs beyond a stub's, and after the
 * entry. */
#if defined(__x86_64__)
#define THUNK_SIZE 11
#define THUNK_STEPS_BEFORE 2
#else
#define THUNK_SIZE 8
#define THUNK_STEPS_BEFORE 3
#endif
#define THUNK_STEPS_AFTER 1

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
extern const uint8_t thunks[];
extern uintptr_t thunk_destinations[THUNK_COUNT];
#pragma GCC visibility pop

static inline bool is_thunk(uintptr_t address)
{
    return address - (uintptr_t)thunks < (uintptr_t)THUNK_COUNT * THUNK_SIZE;
}

/* The program's own return address for one found on the stack. */
static inline uintptr_t thunk_resolve(uintptr_t address)
{
    return is_thunk(address) ? thunk_destinations[(address - (uintptr_t)thunks) / THUNK_SIZE]
                             : address;
}

/* The stack pointer that longjmp restores from a jmp_buf. */
uintptr_t thunks_stack_pointer_of_jump(const void *buffer);

/* 0 if they are used up, or the address cannot be one to return to. */
uintptr_t thunk_for(uintptr_t return_address);

#endif
#endif

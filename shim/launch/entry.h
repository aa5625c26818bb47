/* The two ends of a launch that need assembly. */
#ifndef SHIM_LAUNCH_ENTRY_H
#define SHIM_LAUNCH_ENTRY_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Starts a program with its registers as the kernel leaves them. */
_Noreturn void entry_jump(uintptr_t pc, uintptr_t stack_pointer);

/* When libdetshim.so is executed, its entry point calls these two in turn, with the kernel's stack.
 * The second is in shim/start.c. */
void standalone_relocate(void);
_Noreturn void start_standalone(uintptr_t *stack);

#pragma GCC visibility pop

#endif

/* Keeps the faults of write_faults.h off the program's stack. It may have no room for a signal's
 * frame, and the frame's bytes would stay there for a conservative garbage collector to find.
 *
 * So SIGSEGV is taken on the alternate stack, and a thread that has none is lent one. A signal for
 * the program that lands there only for these reasons is moved to where it belongs. */
#ifndef SHIM_TRANSLATE_RUN_FAULT_STACK_H
#define SHIM_TRANSLATE_RUN_FAULT_STACK_H

#include "shim/translate/thread.h"

/* Both leave an alternate stack of the program's as it is. */
void fault_stack_lend(const struct translated_thread *thread);
void fault_stack_take_back(void);

/* For a signal that found the stack pointer at `interrupted`: returns the context of the frame that
 * the program is to see. If its stack has no room, it dies here as it would have. */
ucontext_t *fault_stack_place_frame(ucontext_t *context, uintptr_t interrupted,
                                    bool asked_on_stack);

#endif

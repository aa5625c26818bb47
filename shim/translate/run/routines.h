/* The assembly that moves a thread between the cache, the dispatcher and the kernel; see
 * routines.S. */
#ifndef SHIM_TRANSLATE_RUN_ROUTINES_H
#define SHIM_TRANSLATE_RUN_ROUTINES_H

#include "shim/translate/thread.h"

#pragma GCC visibility push(hidden)

/* Reached from the cache. */
void routine_exit(void);
void routine_return_miss(void);
void routine_jump_miss(void);
void routine_serve(void);

/* Loads the saved state and jumps to `destination`. */
_Noreturn void routine_resume(void);
/* Makes `call` on the program's stack, with signals free to arrive, then dispatches. */
_Noreturn void routine_system_call(void);
/* Loads the byte at `detail` in the same way, so that a fault there is the program's. */
_Noreturn void routine_touch(void);
/* Dispatches afresh, dropping whatever is on the private stack. */
_Noreturn void routine_dispatch(void);
/* rt_sigreturn with the frame that lies at the given stack pointer. */
_Noreturn void routine_signal_return(uintptr_t stack_pointer);
/* Where routine_signal_return is made to land. */
void routine_after_signal_return(void);
/* Loads the saved state, r10 and r11 too, and jumps to `pc`. Does not use GS. */
_Noreturn void routine_go_native(const struct translated_thread *thread);
/* Makes a call of the clone family. The new task calls `start` on the private stack of `child`,
 * with the stack pointer that it was given, or 0 if it was given none. */
int64_t routine_clone(const struct translate_system_call *call, struct translated_thread *child,
                      void (*start)(struct translated_thread *child, uintptr_t stack_pointer));
/* Stores 0 and ends the thread, with no use of its stack in between. */
_Noreturn void routine_exit_thread(uint32_t *use, uint64_t status);

/* Ranges of the routines in which a signal is delivered at once, since the program's state is known
 * and the thread may not pass through the dispatcher again. */
extern const uint8_t range_saved_start[], range_saved_end[];
extern const uint8_t range_system_call_start[], range_system_call_done[];
extern const uint8_t range_touch_start[], range_touch_end[];
extern const uint8_t range_returning_start[], range_returning_end[];
extern const uint8_t range_jumping_start[], range_jumping_end[];

/* Called by the routines. */
_Noreturn void dispatch(struct translated_thread *thread);
void dispatch_service(uintptr_t first, uintptr_t second, struct translated_thread *thread);
bool dispatch_prepare_first(const struct translate_client *client,
                            struct translated_thread *thread);

#pragma GCC visibility pop

#endif

/* The dispatcher: what runs natively whenever a thread leaves the cache. On entry the program's
 * whole state is in the thread. */
#ifndef SHIM_TRANSLATE_RUN_DISPATCH_H
#define SHIM_TRANSLATE_RUN_DISPATCH_H

#include "shim/translate/run/routines.h"
#include "shim/x86/decode.h"
#include "shim/x86/registers.h"

/* Goes on, translated, at thread->pc. */
_Noreturn void dispatch_continue(struct translated_thread *thread);

/* Goes on natively at thread->pc, for good. */
_Noreturn void dispatch_leave(struct translated_thread *thread, const char *reason);

/* Tells the client and gives GS back, for a thread that leaves in some other way. */
void dispatch_give_up(struct translated_thread *thread, const char *reason);

/* Under the lock: translates what earlier children had to; see shim/base/fork_hints.h. */
void dispatch_prepare_fork(struct translated_thread *thread);

/* Carries out the instruction at thread->pc, which is of a kind left to the dispatcher. */
_Noreturn void emulate_instruction(struct translated_thread *thread, const struct shape *shape,
                                   const uint8_t *bytes, bool counted);

_Noreturn void system_calls_make(struct translated_thread *thread, uint8_t length, bool counted);
/* Makes the program's call from here, where a signal is put off until it has ended. */
int64_t system_calls_ask_kernel(const struct translate_system_call *call);
/* Moves the thread's state past the system call in thread->call, which has its result. */
void system_calls_complete(struct translated_thread *thread);

/* After the kernel has made the call: tells the client, and completes or repeats the call. */
void system_calls_finish(struct translated_thread *thread);
/* The same when a signal came instead, before or just after the call, and its handler is next. */
void system_calls_finish_before_handler(struct translated_thread *thread);

/* Makes a prepared thread object ready for translated code, under the lock. False without memory.
 */
bool tasks_adopt(struct translated_thread *thread);

/* Makes a call of the clone family. Returns in the creator only. */
int64_t tasks_create(struct translated_thread *thread);
_Noreturn void tasks_exit(struct translated_thread *thread);

void signals_start(void);
/* A conservative collector may read the stack, so this zeroes what the signal's entry has left
 * below the frame, and the word in it that only probes would write. */
void signals_wipe_entry(ucontext_t *frame);
_Noreturn void signals_return(struct translated_thread *thread);

#endif

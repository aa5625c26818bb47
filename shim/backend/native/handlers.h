/* The program's signal handlers on native threads; see shim/base/signals.h. */
#ifndef SHIM_BACKEND_NATIVE_HANDLERS_H
#define SHIM_BACKEND_NATIVE_HANDLERS_H

#include "shim/core/thread.h"
#include "shim/hook/call.h"

#pragma GCC visibility push(hidden)
/* The kernel's handler for every signal that the program handles. */
void delivery_stub(void);
extern struct hook delivery_hook;
#pragma GCC visibility pop

/* For a signal that arrives when the thread cannot switch to the shim. `thread` may be NULL. */
void handlers_bypass(struct thread *thread, struct call *call);

/* Around a function of libc that installs a handler. `old_handler` and `old_flags` point at what
 * it has reported of the previous one, or are NULL. */
hook_handler handlers_before_change;
void handlers_after_change(struct thread *thread, const struct call *call, uintptr_t *old_handler,
                           int *old_flags);

#endif

/* The program's signal handlers on untranslated threads; see shim/base/signals.h. */
#ifndef SHIM_HANDLERS_H
#define SHIM_HANDLERS_H

#include "shim/thread.h"

#pragma GCC visibility push(hidden)
/* The kernel's handler for every signal that the program handles. */
void delivery_stub(void);
extern struct hook delivery_hook;
#pragma GCC visibility pop

/* For a signal that cannot pass the gate. `thread` may be NULL. */
void handlers_pass_by(struct thread *thread, struct call *call);

/* Around a function of libc that installs a handler. `old_handler` and `old_flags` point at what
 * it has reported of the previous one, or are NULL. */
hook_handler handlers_before_change;
void handlers_after_change(struct thread *thread, const struct call *call, uintptr_t *old_handler,
                           int *old_flags);

#endif

/* Living with syscall user dispatch, by which a thread has the kernel turn its system calls into
 * SIGSYS, unless they come from one range of addresses or a selector byte allows them.
 *
 * On a translated thread the kernel would see only the translator's address, so the shim does the
 * dispatching. On a native one the kernel does, and the selector is opened for each of the shim's
 * own calls. */
#ifndef SHIM_SANDBOX_USER_DISPATCH_H
#define SHIM_SANDBOX_USER_DISPATCH_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

void user_dispatch_start(void);

/* For a translated thread. True if the call is not to be made, and SIGSYS is pending instead.
 * `address` is that after the system call instruction. */
bool user_dispatch_takes(struct thread *thread, int64_t number, uintptr_t address);

/* On a thread whose back end has just changed. */
void user_dispatch_follow_backend(struct thread *thread);

extern const struct lifecycle user_dispatch_lifecycle;

#endif

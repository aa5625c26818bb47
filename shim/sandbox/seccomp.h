/* Living with the seccomp filters that the program installs.
 *
 * Each filter reaches the kernel behind an exception for the shim's own calls, which carry a tag;
 * see shim/common/system.h. The kernel hands it on to children and across exec. Strict mode allows
 * no exception, so a filter with the same effect takes its place. */
#ifndef SHIM_SANDBOX_SECCOMP_H
#define SHIM_SANDBOX_SECCOMP_H

#include "shim/core/thread.h"

void seccomp_start(void);

enum seccomp_outcome {
    SECCOMP_PASSES,     /* as far as the shim is concerned: the kernel has the last word */
    SECCOMP_ANSWERED,   /* with a result, and perhaps a pending SIGSYS */
    SECCOMP_FATAL,      /* the kernel kills for it, so nothing else is to be done */
    SECCOMP_BY_ADDRESS, /* the kernel must see it made by the program's own instruction */
};

/* For a translated thread, before anything else looks at its call. The kernel alone would not do:
 * it sees the translator's address, the arguments that rules have changed, and nothing of a call
 * that the shim answers. `address` is that after the system call instruction. */
enum seccomp_outcome seccomp_judge(struct thread *thread, const struct system_request *request,
                                   uintptr_t address, int64_t *result);

#endif

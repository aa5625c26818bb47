/* Seccomp filters: classic BPF programs that judge a system call. */
#ifndef SHIM_SANDBOX_FILTER_H
#define SHIM_SANDBOX_FILTER_H

#include "shim/common/system.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* A copy of one of the program's filters. It never changes once it is installed. */
struct filter {
    const struct filter *earlier; /* installed before it on the same thread, or NULL */
    struct sock_fprog for_kernel;
    const struct sock_filter *own_code; /* the program's part of that, which is its end */
    bool reads_address;                 /* of the system call instruction */
    bool has_exception;                 /* false if the kernel's limit on length left no room */
};

/* Copies the filter, behind an exception that allows the shim's tagged calls. If `translated`, a
 * filter that reads addresses also allows all calls from the shim's code: it would misjudge those
 * that the translator makes for the program, so the caller must judge them. NULL without memory. */
struct filter *filter_copy(const struct sock_filter *code, uint16_t length, bool translated);

/* What the program's part of this filter and of the earlier ones answers: a SECCOMP_RET_ value. The
 * kernel must have accepted them. `address` is that after the system call instruction. */
uint32_t filter_judge(const struct filter *latest, const struct system_request *request,
                      uintptr_t address);

#endif

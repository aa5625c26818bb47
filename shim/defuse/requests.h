/* Requests to the kernel that let noise in: reads of the random devices, waits, and process ids.
 *
 * Each has a rule. The translator applies the rules at the system calls. Without it they are
 * applied at libc's functions for those calls, which are hooked in place, so that libc's own use is
 * seen. */
#ifndef SHIM_DEFUSE_REQUESTS_H
#define SHIM_DEFUSE_REQUESTS_H

#include "shim/intervals.h"

enum { NO_SYSTEM_CALL = -1 };

/* For the calls that arm64 never had. */
#if defined(__x86_64__)
#define OLDER_SYSTEM_CALL(number) (number)
#else
#define OLDER_SYSTEM_CALL(number) NO_SYSTEM_CALL
#endif

struct request_rule;

struct request {
    const struct request_rule *rule;
    uint64_t *arguments;
    int64_t result; /* negative on failure */
    struct stack_place place;
    struct instant entry;
    uint64_t *kept; /* four words, for the rule, between `before` and `after` */
};

typedef void request_handler(struct thread *thread, struct request *request);

struct request_rule {
    int64_t number;     /* or NO_SYSTEM_CALL */
    const char *symbol; /* libc's function with the same arguments, or NULL */
    request_handler *before;
    request_handler *after;
    uint8_t index; /* of the argument that matters */
    uint8_t form;  /* for the handlers */
};

/* Each list ends with a rule that has no handler. */
extern const struct request_rule maps_rules[];
extern const struct request_rule random_rules[];
extern const struct request_rule clock_rules[];
extern const struct request_rule pid_rules[];

/* Makes the vDSO's getrandom, which glibc uses from 2.41 on, a system call again. */
void entropy_divert_vdso(void);

/* Takes up the rules that the settings call for. */
void requests_start(void);

/* Apply the rules for a system call; `request` needs no `rule`. */
void requests_before(struct thread *thread, uint64_t number, struct request *request);
void requests_after(struct thread *thread, uint64_t number, struct request *request);

/* Room for an argument that a rule has changed. It lasts for some more requests, in case a signal
 * handler makes them before this one is restarted. */
void *requests_scratch(struct thread *thread, size_t size);

#endif

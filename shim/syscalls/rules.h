/* Rules that observe a system call, change its arguments, or change what it has delivered.
 *
 * The soft back end applies them at the system calls themselves. The native one applies them at
 * libc's functions for those calls, which it hooks in place so that libc's own use is seen too. */
#ifndef SHIM_SYSCALLS_RULES_H
#define SHIM_SYSCALLS_RULES_H

#include "shim/hook/open_call.h"

enum { NO_SYSTEM_CALL = -1, MOST_RULE_LISTS = 23 };

/* For the calls that arm64 never had. */
#if defined(__x86_64__)
#define OLDER_SYSTEM_CALL(number) (number)
#else
#define OLDER_SYSTEM_CALL(number) NO_SYSTEM_CALL
#endif

struct syscall_rule;

struct syscall_request {
    const struct syscall_rule *rule;
    uint64_t *arguments;
    int64_t result; /* negative on failure */
    struct stack_place place;
    struct instant entry;
    uint64_t *kept; /* four words, for the rule, between `before` and `after` */
    /* Set in `before`, under the soft back end: `result` is the answer, and no `after` follows. */
    bool answered;
};

typedef void syscall_handler(struct thread *thread, struct syscall_request *request);

struct syscall_rule {
    int64_t number;     /* or NO_SYSTEM_CALL */
    const char *symbol; /* libc's function with the same arguments, or NULL */
    syscall_handler *before;
    syscall_handler *after;
    uint8_t index;  /* of the argument that matters */
    uint8_t form;   /* for the handlers */
    bool libc_only; /* it concerns only the calls that libc makes for itself */
};

/* The lists that are in force, and then NULL. */
extern const struct syscall_rule *syscall_rule_lists[MOST_RULE_LISTS + 1];

/* Puts a list in force, before the back end attaches. It ends with a rule that has no handler. */
void syscall_rules_add(const struct syscall_rule *rules);

/* Apply the rules for a system call; `request` needs no `rule`. */
void syscall_rules_before(struct thread *thread, uint64_t number, struct syscall_request *request);
void syscall_rules_after(struct thread *thread, uint64_t number, struct syscall_request *request);

/* Room for an argument that a rule has changed. It lasts for some more requests, in case a signal
 * handler makes them before this one is restarted. */
void *syscall_scratch(struct thread *thread, size_t size);

#endif

/* The two ways in which the shim gets to see a program.
 *
 * Under the native back end the program's code runs as it is. The shim sees calls of libc's
 * functions and reads a hardware counter or a clock. Under the soft back end the translator runs
 * the code, counts it, and shows the shim every system call.
 *
 * A process has one back end, which its counter decides. A thread that meets an instruction that
 * cannot be translated goes on under the native one, so each thread names its own as well. */
#ifndef SHIM_CORE_BACKEND_H
#define SHIM_CORE_BACKEND_H

#include <stdbool.h>
#include <stdint.h>

struct function;
struct hook;
struct name;
struct thread;

enum mark_kind {
    MARK_FUNCTION,
    MARK_GO_FUNCTION,       /* its stack may move while it runs */
    MARK_CHOICE_OF_LANDING, /* _Unwind_SetIP, which is told where an exception goes on */
};

struct backend {
    /* It sees every system call, and not just those that pass through a hooked function. */
    bool sees_system_calls;
    /* It diverts a function by writing over its code, which no other thread may be running. */
    bool patches_code;

    /* Sends the function's callers to the hook, and sets the hook's `real`. Returns NULL, or why it
     * cannot be done. */
    const char *(*divert)(const struct function *function, struct hook *hook);
    /* Installs the hooks through which this back end follows the program. */
    void (*attach)(struct thread *first);
    /* The constructor's last step. From its return on, the first thread is counted. */
    void (*run)(struct thread *first);
    /* In the child of a fork, before the child has a trace. */
    void (*after_fork)(struct thread *survivor);

    /* The rest may be NULL. */
    /* Makes regions of a function's calls, with no change to its code or stack. False without
     * memory. */
    bool (*mark)(uintptr_t address, enum mark_kind kind, struct name *name);
    /* Before the first thread object is made. */
    void (*prepare)(void);
    /* On the thread itself, as it starts. */
    void (*begin_thread)(struct thread *thread);
    /* For a thread that has ended, or that a fork has left behind in the parent. */
    void (*release_thread)(struct thread *thread, bool forked);
    /* On another thread, as the process ends: stores the count that this one has reached. */
    void (*cut_off_thread)(struct thread *thread);
};

#endif

/* The path of an intercepted call, and the rules for all code inside the process.
 *
 * A hook's stub jumps to an entry routine. That keeps a `struct call` on the program's stack,
 * switches to the shim for the hook's `enter` handler, calls the target, and switches again for
 * `leave`. After a switch the counter is paused, the stack is private, and the program's signal
 * handlers are held off. Code that runs there:
 *
 *   - calls nothing in libc and makes system calls directly, so errno stays as it is;
 *   - takes memory only from shim/base/memory.h;
 *   - leaves vector registers alone, and calls libraries through library_call;
 *   - never stops the program: it warns once, notes the loss in the trace, and goes on. */
#ifndef SHIM_HOOK_CALL_H
#define SHIM_HOOK_CALL_H

#if defined(__x86_64__)
#define CALL_REGISTER_ARGUMENTS 6
#else
#define CALL_REGISTER_ARGUMENTS 8
#endif

/* Offsets in struct call, for assembly. */
#define CALL_STACK_ARGUMENT 0
#define CALL_ARGUMENT(index) (8 + 8 * (index))
#define CALL_HOOK CALL_ARGUMENT(CALL_REGISTER_ARGUMENTS)
#define CALL_TARGET (CALL_HOOK + 8)
#define CALL_RESULT (CALL_HOOK + 16)
#define CALL_FRAME_POINTER (CALL_HOOK + 24)
#define CALL_RETURN_ADDRESS (CALL_HOOK + 96)

/* Offsets in struct hook. */
#define HOOK_REAL 8
#define HOOK_CALLS 16

#define CALL_ENTER 0
#define CALL_LEAVE 1

#ifndef __ASSEMBLER__

#include "include/detshim_trace.h"
#include "shim/stack/stacks.h"

struct thread;
struct hook;

struct call {
    uintptr_t stack_argument;                     /* the first, where the target expects it */
    uintptr_t arguments[CALL_REGISTER_ARGUMENTS]; /* `enter` may change these and `target` */
    struct hook *hook;
    uintptr_t target;
    uintptr_t result; /* `leave` may change it */
    uintptr_t frame_pointer;
    /* The thread's counter when the call was entered. */
    uint64_t count;
    uint64_t interrupts;
    uint32_t flags;
    bool ignored;     /* `leave` is not to be called */
    uint64_t kept[5]; /* for the hook, between `enter` and `leave` */
    uintptr_t return_address;
};

typedef void hook_handler(struct thread *thread, struct call *call);

/* The entry routines. The last three are for shim/divert/divert.h. HOOK_AROUND and HOOK_BEFORE
 * change no register. HOOK_COUNTED is HOOK_BEFORE while `calls` is 0, and from then on only raises
 * it. */
enum hook_entry { HOOK_USUAL, HOOK_WITHOUT_RETURN, HOOK_AROUND, HOOK_BEFORE, HOOK_COUNTED };

/* The switches cut an entry routine into legs. These are the numbers of instructions in them. */
struct leg_lengths {
    int8_t before[2]; /* the switch for CALL_ENTER, and that for CALL_LEAVE */
    int8_t after[2];
};

struct hook {
    const char *symbol; /* NULL if it stands for no function of the program */
    uintptr_t real;     /* the next definition of the symbol; filled in at the start */
    uint64_t *calls;    /* for HOOK_COUNTED */
    void (*stub)(void);
    hook_handler *enter;
    hook_handler *leave;
    const struct allocator_function *allocator; /* see shim/record/heap/calls.h */
    const struct syscall_rule *rule;            /* see shim/syscalls/rules.h */
    struct name *name;                          /* of a marked function's region */
    /* The soft back end sees the system call that this hook is for, and bypasses the hook. */
    bool native_only;
    bool in_libc;  /* see HOOK_IN_LIBC */
    uint8_t entry; /* enum hook_entry */

    /* Filled in at the start. */
    uint8_t number;             /* in the trace */
    uint8_t moved_instructions; /* the program's, in a trampoline that the translator leaves out */
    struct leg_lengths extra;   /* beyond those of HOOK_USUAL, for a hardware counter to take off */
    uintptr_t moved_from;       /* the address of the `moved_instructions` in the program */
    uintptr_t real_start;       /* the bounds of the object that has `real` */
    uintptr_t real_end;
};

static inline struct stack_place call_place(const struct call *call)
{
    return (struct stack_place){call->return_address - 1, (uintptr_t)(call + 1),
                                &call->frame_pointer};
}

#pragma GCC visibility push(hidden)

/* Entered by a jump, with the hook in a scratch register. */
void hook_entry(void);
/* The same for a function that returns twice: it switches once and jumps to the target. */
void hook_entry_without_return(void);
/* The same two, entered with the hook pushed, or in x17 on arm64. */
void hook_entry_around(void);
void hook_entry_before(void);
/* On x86-64. Elsewhere hook_entry_before serves. */
void hook_entry_counted(void);
/* For each entry, the lengths of its legs: before and after the first switch, then the second. */
extern const int8_t entry_lengths[][4];
/* A target that returns at once. */
void hook_nothing(void);

/* Natively this is in shim/backend/native. The translator answers calls of it itself. */
void switch_to_shim(struct call *call, uintptr_t side);

void call_on_stack(struct thread *thread, struct call *call, hook_handler *handler,
                   void *stack_top);

#pragma GCC visibility pop

#endif
#endif

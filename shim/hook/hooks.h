/* Declaring hooks, and finding the functions that they stand in front of. */
#ifndef SHIM_HOOK_HOOKS_H
#define SHIM_HOOK_HOOKS_H

#include "shim/core/thread.h"
#include "shim/hook/call.h"

#if defined(__x86_64__)
#define HOOK_STUB_CODE(hook, entry) "lea " hook "(%rip), %rax\njmp " entry "\n"
#else
#define HOOK_STUB_CODE(hook, entry) "adrp x9, " hook "\nadd x9, x9, :lo12:" hook "\nb " entry "\n"
#endif

#define HOOK_FUNCTION(symbol, hook, entry)                                                         \
    ".globl " symbol "\n.type " symbol ", %function\n" symbol                                      \
    ":\n.cfi_startproc\n" HOOK_STUB_CODE(hook, entry) ".cfi_endproc\n.size " symbol                \
                                                      ", . - " symbol "\n"

#define HOOK_DEFINE(name, routine, export, ...)                                                    \
    __attribute__((visibility("hidden"))) void name##_stub(void);                                  \
    struct hook name##_hook __attribute__((used)) = {.stub = name##_stub, __VA_ARGS__};            \
    static struct hook *const name##_listed __attribute__((used, section("detshim_hooks"))) =      \
        &name##_hook;                                                                              \
    __asm__(".pushsection .text\n.balign 16\n.hidden " #name                                       \
            "_stub\n" export HOOK_FUNCTION(#name "_stub", #name "_hook", #routine) ".popsection")

/* Lists name_hook with no stub, as the model for a hook that is put in place at the start. */
#define HOOK_MODEL(name, ...)                                                                      \
    static struct hook model_##name = {.symbol = #name, __VA_ARGS__};                              \
    static struct hook *const listed_##name __attribute__((used, section("detshim_hooks"))) =      \
        &model_##name

/* A hook that is put in place in libc, and so also sees libc's own calls. */
#define HOOK_IN_LIBC(name, ...) HOOK_MODEL(name, .in_libc = true, __VA_ARGS__)

#define HOOK_EXPORT(name) ".globl " #name "\n.type " #name ", %function\n" #name ":\n"

/* Exports `name` in front of its next definition. The rest initialises its `struct hook`. */
#define HOOK(name, ...)                                                                            \
    HOOK_DEFINE(name, hook_entry, HOOK_EXPORT(name), .symbol = #name, __VA_ARGS__)
#define HOOK_WITHOUT_RETURN(name, ...)                                                             \
    HOOK_DEFINE(name, hook_entry_without_return, HOOK_EXPORT(name), .symbol = #name,               \
                .entry = HOOK_WITHOUT_RETURN, __VA_ARGS__)

/* Defines only name_stub and name_hook, for a function that the shim hands out as a callback. */
#define CALLBACK_HOOK(name, ...) HOOK_DEFINE(name, hook_entry, "", __VA_ARGS__)

#pragma GCC visibility push(hidden)
extern struct hook *const hooks_begin[] __asm__("__start_detshim_hooks");
extern struct hook *const hooks_end[] __asm__("__stop_detshim_hooks");
#pragma GCC visibility pop

/* Fills in `real`: the next definition after the shim's, or hook_nothing. It works from the moment
 * that the shim is relocated. */
void hook_resolve(struct hook *hook);

/* `before` and `after`: the instructions that it takes, beyond a stub's and the entry's own, to get
 * to the entry and from it to the program's code. */
void hook_set_entry(struct hook *hook, enum hook_entry entry, int8_t before, int8_t after);

/* Runs the hook's handler for one side of the call, by means of `run`. The back end has switched to
 * the shim. */
static ALWAYS_INLINE void hook_run_handler(struct thread *thread, struct call *call, uintptr_t side,
                                           void (*run)(struct thread *thread, struct call *call,
                                                       hook_handler *handler))
{
    const struct hook *const hook = call->hook;
    if (side == CALL_LEAVE) {
        if (!call->ignored && hook->leave)
            run(thread, call, hook->leave);
        return;
    }
    call->target = hook->real;
    call->count = thread->base.counter.count;
    call->interrupts = thread->base.counter.interrupts;
    call->flags = thread->base.counter.flags;
    call->ignored = false;
    if (hook->enter)
        run(thread, call, hook->enter);
    /* The instructions that were moved to a trampoline run only if it is still the target. */
    if (call->target == call->hook->real)
        thread->base.counter.count += call->hook->moved_instructions;
}

const struct link_map *hooks_libc(void);

/* Returns `real`, after looking again if there was none: before glibc 2.34, pthread_create may come
 * with a library that the program loads later. */
uintptr_t hook_find_late(const struct hook *hook);

#endif

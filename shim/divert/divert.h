/* Hooks on functions that no exported symbol can stand in front of: those in the executable, static
 * ones, and those that libc calls itself.
 *
 * The function's first instructions move to a trampoline, which becomes the hook's `real`. The
 * soft back end leaves the program's code as it is and has the translator take the detour. The
 * native one writes a jump over the function's start, so no thread may be running it yet. */
#ifndef SHIM_DIVERT_DIVERT_H
#define SHIM_DIVERT_DIVERT_H

#include "shim/hook/call.h"

struct function {
    uintptr_t address;
    size_t size; /* 0 if it is not known */
    const struct link_map *object;
};

/* `entry` is HOOK_AROUND, HOOK_BEFORE or HOOK_COUNTED. Returns NULL, or why it cannot be done. */
const char *divert_function(const struct function *function, struct hook *hook,
                            enum hook_entry entry);

/* The same with a new copy of `model`. */
const char *divert_copy_quietly(const struct function *function, const struct hook *model,
                                enum hook_entry entry, struct hook **copy);

/* Likewise, but it returns the copy, or warns and returns NULL. */
struct hook *divert_with_copy(const struct function *function, const struct hook *model,
                              enum hook_entry entry);

/* The same for libc's function of the model's symbol, if it has one. */
void divert_in_libc(const struct hook *model);

/* Puts each HOOK_IN_LIBC in place that the back end needs. */
void divert_listed_hooks(void);

/* A function that the object exports; its address is 0 if there is none. */
struct function function_exported_by(const struct link_map *object, const char *symbol);

#if defined(__x86_64__)
#define IN_VDSO(name) "__vdso_" name
#else
#define IN_VDSO(name) "__kernel_" name
#endif

/* The same for the vDSO, with a symbol from IN_VDSO. */
struct function function_in_vdso(const char *symbol);

#endif

/* The stack that a launched program starts on.
 *
 *     argc, argv, envp, auxiliary vector | padding | random bytes, platform, strings
 *     ^ the stack pointer
 *
 * The kernel builds this downwards from a fixed top, so the stack pointer moves with the size of
 * the strings. Here it is built upwards from a fixed stack pointer. */
#ifndef SHIM_LAUNCH_INITIAL_STACK_H
#define SHIM_LAUNCH_INITIAL_STACK_H

#include "shim/common/text.h"

#include <elf.h>

enum { MOST_AUXILIARY_ENTRIES = 64 };

struct stack_contents {
    const char *path; /* for AT_EXECFN */
    char *const *arguments;
    char *const *environment;
    /* Two more entries for the end of the environment, which stay where they are; or nulls. */
    char *passing[2];
    Elf64_auxv_t auxiliary[MOST_AUXILIARY_ENTRIES]; /* up to AT_NULL */
    bool executable;
    /* For what the kernel is told of the process. */
    uintptr_t program_start;
    uintptr_t program_end;
};

struct initial_stack {
    uintptr_t pointer; /* 0 if there is no memory */
    char **arguments;
    char **environment;
    bool registered; /* the kernel has moved brk, /proc/self/cmdline and the like */
};

struct initial_stack initial_stack_build(const struct stack_contents *contents, uintptr_t place);

/* Takes the two passing entries out. The loader has noted where the
 * auxiliary vector is, so their room becomes an entry of it that means nothing. */
void initial_stack_drop_passing(char **passing);

#endif

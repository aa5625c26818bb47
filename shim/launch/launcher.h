/* The launcher does an exec's work inside the process: it maps a program and its loader, and builds
 * the stack. So the shim is there before the first instruction, and decides what the program finds.
 *
 * A program that uses glibc is launched by the preloaded shim's constructor, in the process that
 * the kernel made for it, so /proc/self/exe stays right. The new loader preloads a second copy of
 * the shim, which takes over from the first and records as usual.
 *
 * For a static or musl program libdetshim.so itself is executed, and that one copy does it all. It
 * is then "standalone". */
#ifndef SHIM_LAUNCH_LAUNCHER_H
#define SHIM_LAUNCH_LAUNCHER_H

#include "shim/launch/initial_stack.h"
#include "shim/launch/segments.h"

#define HANDOVER_VARIABLE "DETSHIM_HANDOVER"

struct launch {
    const char *file;
    const char *path; /* that was executed; it differs for a script */
    char *const *arguments;
    char *const *environment;
    /* If not NULL, the shim is preloaded, and launcher_take_over gives this to the new copy. */
    void *handover;

    /* Set by launcher_open. */
    struct elf_file program;
    struct elf_file loader; /* its descriptor is negative if there is none */
    int64_t shim_descriptor;

    /* Set by launcher_load. */
    struct initial_stack stack;
};

/* Changes nothing in the process. False, with the cause in `problem`, if it cannot be launched. */
bool launcher_open(struct launch *launch, struct text *problem);

/* Takes the place of the executable that is running. Returns 0 or -errno. */
int64_t launcher_load(struct launch *launch);

_Noreturn void launcher_enter(const struct launch *launch);

/* In the constructor: the `handover` of the copy that launched this image, or NULL. */
void *launcher_take_over(char **environment);

#endif

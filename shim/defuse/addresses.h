/* The address space of a launched program. Where the kernel puts things depends on its version, on
 * the file system and on ASLR, so the launcher has a layout of its own. On x86-64:
 *
 *     0x7ef0'0000'0000   the stack pointer at the start
 *     0x7ee0'0000'0000   the loader; below it, the mappings that `environment` places
 *     0x5555'5555'4000   an executable that is position-independent, and then its heap
 *
 * ThreadSanitizer accepts these addresses, and the kernel's own lie above them. */
#ifndef SHIM_DEFUSE_ADDRESSES_H
#define SHIM_DEFUSE_ADDRESSES_H

#include <stdint.h>

uintptr_t addresses_of_stack(void);
uintptr_t addresses_of_loader(void);
uintptr_t addresses_of_program(void);

/* Under the soft back end and `environment`: from now on, mappings that name no address go one
 * after another, downwards from `*next`, which is kept up to date. */
void addresses_start(uintptr_t *next);

/* Under the native back end the kernel places them. This fills the gaps among the mappings that
 * exist, so that the next ones start from a round address. */
void addresses_fill_gaps(void);

#endif

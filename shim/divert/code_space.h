/* Room for trampolines near the code that they serve, and writing over code. Callers take turns. */
#ifndef SHIM_DIVERT_CODE_SPACE_H
#define SHIM_DIVERT_CODE_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_IS_READ_ONLY "the system does not let code be changed"

/* If set, it is told of each new pool of that memory before any of it is used. */
extern void (*code_space_on_new_pool)(uintptr_t start, uintptr_t end);

/* Executable memory no further than `reach` from the address, or 0. */
uintptr_t code_space_take(uintptr_t near, size_t reach, size_t size);

/* The same at one given place, which must be unmapped or have been taken this way and not used. */
bool code_space_take_at(uintptr_t address, size_t size);

/* The pages stay executable throughout, and are left read-only. */
bool code_write(uintptr_t address, const void *bytes, size_t size);

/* Between these, writes to the same pages share one change of protection. The program must not run
 * meanwhile. */
void code_begin_batch(void);
void code_end_batch(void);

#endif

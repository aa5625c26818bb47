/* Read-only memory whose contents translations may build in, as they do a bound import's address.
 * Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_CONSTANTS_H
#define SHIM_TRANSLATE_CACHE_CONSTANTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the bytes, which are not in a shared mapping, cannot change without a system call. If so,
 * the translation of the instruction at `user` is dropped when one is made. */
bool constants_rely_on(uintptr_t address, size_t size, uintptr_t user);

/* That memory is about to change, or may from now on. */
void constants_withdraw(uintptr_t start, uintptr_t end);

#endif

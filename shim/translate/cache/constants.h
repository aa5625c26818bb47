/* Read-only memory whose contents translations may build in, as they do a bound import's address.
 * Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_CONSTANTS_H
#define SHIM_TRANSLATE_CACHE_CONSTANTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For an aligned word that only a system call can change: the translation of the instruction at
 * `user` is dropped when one does. False if that cannot be arranged. */
bool constants_rely_on(uintptr_t address, uintptr_t user);

/* That memory is about to change, or may from now on. */
void constants_withdraw(uintptr_t start, uintptr_t end);

#endif

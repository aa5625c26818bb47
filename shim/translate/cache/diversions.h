/* Places where the translator goes elsewhere; see translate_divert. Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_DIVERSIONS_H
#define SHIM_TRANSLATE_CACHE_DIVERSIONS_H

#include <stddef.h>
#include <stdint.h>

/* The lowest diverted address from this one on, or UINTPTR_MAX. */
uintptr_t diversions_next(uintptr_t address);

/* Where the address is diverted to, or 0. `code` is what it now holds. */
uintptr_t diversions_find(uintptr_t address, const uint8_t *code, size_t size);

#endif

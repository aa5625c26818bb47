/* Places where the translator goes elsewhere; see translate_divert. Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_DIVERSIONS_H
#define SHIM_TRANSLATE_CACHE_DIVERSIONS_H

#include <stdint.h>

struct diversion {
    uintptr_t address;
    uintptr_t destination;
};

/* The first at or above the address. Its address is UINTPTR_MAX if there is none. */
struct diversion diversions_next(uintptr_t address);

void diversions_remove(uintptr_t start, uintptr_t end);

#endif

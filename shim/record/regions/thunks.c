#include "shim/record/regions/thunks.h"

#include "shim/common/system.h"
#include "shim/trace/identity.h"

enum { MOST_PROBES = 256 };

uintptr_t thunk_destinations[THUNK_COUNT] SPARSE;

/* The destinations are their own hash table. An entry point such as _start has no return address
 * on its stack, but a small number. */
uintptr_t thunk_for(uintptr_t return_address)
{
    const uint64_t hash = scramble(return_address);
    for (uint32_t probe = 0; return_address && probe < MOST_PROBES; probe++) {
        const size_t slot = (hash + probe) % THUNK_COUNT;
        uintptr_t found = __atomic_load_n(&thunk_destinations[slot], __ATOMIC_RELAXED);
        if (!found && !system_is_readable(return_address, 1))
            return 0;
        if (found == return_address ||
            (!found &&
             (__atomic_compare_exchange_n(&thunk_destinations[slot], &found, return_address, false,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
              found == return_address)))
            return (uintptr_t)thunks + slot * THUNK_SIZE;
    }
    return 0;
}

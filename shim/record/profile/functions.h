/* Which function an address is in, as far as the shim can tell without symbols: by the entries of
 * the module's unwind table. */
#ifndef SHIM_RECORD_PROFILE_FUNCTIONS_H
#define SHIM_RECORD_PROFILE_FUNCTIONS_H

#include "shim/base/pair_map.h"
#include "shim/stack/modules.h"

/* One unwind entry's code, or all that lies between two. Generated code is one extent, which holds
 * every address. */
struct extent {
    uintptr_t start;
    uintptr_t size;
    struct module *module; /* NULL for generated code */
    bool is_function;      /* it has an unwind entry */
};

static inline bool extent_holds(const struct extent *extent, uintptr_t address)
{
    return address - extent->start < extent->size;
}

/* Each thread has objects of its own for the functions that it runs. */
struct profiled_function {
    uintptr_t entry;
    struct extent extent;
    struct trace_id frame;
    uint32_t on_path; /* for the call tree */
    bool hidden;      /* its instructions are not counted */
    bool forwards;    /* an import's stub or the lazy resolver, which only passes a call on */
};

/* Starts zeroed. */
struct functions {
    struct pair_map by_target; /* and by whether that was called */
    struct pair_map by_entry;  /* and by module */
};

/* For a new file. */
void functions_restart(void);

/* While the code at the address is translated, and so cannot be unmapped. */
const struct extent *functions_extent_at(uintptr_t address);
/* Likewise. Whether the function that is called there forwards. */
bool functions_is_stub(uintptr_t address);
/* Likewise. A plugin may be gone by the time that a transfer to this address is read from the log.
 */
void functions_remember(uintptr_t address);

/* The function that control enters at `target`. A call starts one wherever it leads; a jump enters
 * the one that the target is in. NULL without memory. */
struct profiled_function *functions_find(struct functions *functions, uintptr_t target,
                                         bool called);

/* Its entry's id in the trace. */
uint32_t function_frame(struct profiled_function *function);

#endif

/* The kernel's list of the process's mappings. */
#ifndef SHIM_BASE_MAPPINGS_H
#define SHIM_BASE_MAPPINGS_H

#include "shim/common/text.h"

struct mapping {
    uintptr_t start;
    uintptr_t end;
    int32_t protection;
    bool shared;
    /* These three are read only for a shared mapping. The device is in an encoding of its own. */
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    /* These two are valid during the visit. */
    struct span path;
    struct span line; /* with its newline */
};

/* In order of address. False if the list cannot be read. */
bool mappings_visit(void (*visit)(const struct mapping *mapping, void *argument), void *argument);

#endif

/* The function and line of any instruction, for profiles. They come from the symbols kept with a
 * run, and otherwise from the binary, as the names of frames do. */
#ifndef TOOLS_READER_SYMBOLS_PLACES_H
#define TOOLS_READER_SYMBOLS_PLACES_H

#include "tools/reader/symbols/functions.h"

struct place {
    const struct function *function; /* the real one, which holds any inlined code; never NULL */
    const char *file;                /* of the instruction itself; empty if unknown */
    uint32_t line;                   /* 0 if unknown */
    /* Every offset from `start` up to `end` has this same place. */
    uint64_t start;
    uint64_t end;
    bool from_symbols; /* it is not just the stand-in for an unusable binary */
};

/* Fastest when the offsets in a module ascend. */
struct place place_at(struct module *module, uint64_t offset);

/* Takes in the places of a symbol file. They must last as long as the catalog. */
void places_add_kept(struct module *module, const struct place *items, size_t count);

void places_release(struct module *module);

#endif

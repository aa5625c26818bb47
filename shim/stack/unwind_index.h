/* The sorted table of a module's unwind rules, .eh_frame_hdr. */
#ifndef SHIM_STACK_UNWIND_INDEX_H
#define SHIM_STACK_UNWIND_INDEX_H

#include <stdint.h>

/* As every linker writes it. */
struct unwind_index {
    uint8_t version;
    uint8_t section_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t section;
    uint32_t count;
    int32_t table[]; /* pairs of a function's start and its entry, from the start of the index */
};

enum pointer_encoding {
    ENCODED_SIZE_MASK = 0x07,
    ENCODED_UNSIGNED_32 = 0x03,
    ENCODED_SIGNED_32_FROM_INDEX = 0x3b,
};

/* gcc -static links a program without one, so this makes it from the file's .eh_frame, just below
 * `start`, the program's first address. NULL if that cannot be done. */
const struct unwind_index *unwind_index_build(const char *path, uintptr_t start, uintptr_t end);

#endif

/* The contents of an ELF file, by section or by address. */
#ifndef TOOLS_READER_SYMBOLS_ELF_BYTES_H
#define TOOLS_READER_SYMBOLS_ELF_BYTES_H

#include "shim/common/text.h"

#include <gelf.h>
#include <string.h>

/* Empty if it has none. */
const char *section_name(Elf *elf, const GElf_Shdr *header);
/* Unpacked if it is compressed. Empty if there is no such section. */
struct span section_bytes(Elf *elf, const char *name);
/* From the address to the end of its segment's part of the file; empty outside any. */
struct span segment_bytes(Elf *elf, uint64_t address);

/* From the offset on; empty if that is beyond the end. */
static inline struct span bytes_from(struct span bytes, uint64_t offset)
{
    return offset < bytes.length ? (struct span){bytes.data + offset, bytes.length - offset}
                                 : (struct span){"", 0};
}

/* A little-endian number of up to 8 bytes; 0 if it is not all there. */
static inline uint64_t bytes_number(struct span bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (bytes_from(bytes, offset).length >= size)
        memcpy(&number, bytes.data + offset, size);
    return number;
}

static inline uint32_t bytes_word(struct span bytes, uint64_t offset)
{
    return (uint32_t)bytes_number(bytes, offset, sizeof(uint32_t));
}

/* The address that a signed word gives as its distance from `base`. */
static inline uint64_t bytes_relative(struct span bytes, uint64_t offset, uint64_t base)
{
    return base + (uint64_t)(int32_t)bytes_word(bytes, offset);
}

#endif

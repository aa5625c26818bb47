/* Reading ELF objects that are already in memory, without the loader's functions or its lock. */
#ifndef SHIM_BASE_ELF_H
#define SHIM_BASE_ELF_H

#include "shim/common/text.h"

#include <elf.h>

struct elf_object {
    uintptr_t bias;
    const Elf64_Dyn *dynamic;
};

/* The value of a dynamic tag, or 0. */
uint64_t elf_dynamic_value(const struct elf_object *object, int64_t tag);
/* The same for a tag that holds an address, whether or not a loader has adjusted it. */
const void *elf_dynamic_address(const struct elf_object *object, int64_t tag);

/* The default version of a symbol that the object defines, or NULL. */
const Elf64_Sym *elf_find_symbol(const struct elf_object *object, const char *name);
/* Its address, through its resolver if it is an indirect function; or 0. */
uintptr_t elf_find_address(const struct elf_object *object, const char *name);

/* Whether the object calls a function of that name in another. */
bool elf_imports(const struct elf_object *object, const char *name);

/* The first program header of a type, or NULL. */
const Elf64_Phdr *elf_find_segment(const Elf64_Ehdr *header, uint32_t type);
/* Visits the notes of one owner until the visitor returns false. `header` must be the mapped one.
 */
void elf_visit_notes(const Elf64_Ehdr *header, uintptr_t bias, const char *owner,
                     bool (*visit)(uint32_t type, struct span contents, void *argument),
                     void *argument);
/* Empty if there is none. `header` must be the mapped one. */
struct span elf_build_id(const Elf64_Ehdr *header, uintptr_t bias);

static inline const Elf64_Phdr *elf_segments(const Elf64_Ehdr *header)
{
    return (const Elf64_Phdr *)((const uint8_t *)header + header->e_phoff);
}

bool elf_header_is_valid(const Elf64_Ehdr *header, size_t readable);

/* PROT_ bits for a segment's PF_ bits. */
int32_t elf_segment_protection(const Elf64_Phdr *segment);

#endif

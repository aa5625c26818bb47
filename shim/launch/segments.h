/* Mapping an executable or its loader, as the kernel's exec does. */
#ifndef SHIM_LAUNCH_SEGMENTS_H
#define SHIM_LAUNCH_SEGMENTS_H

#include "shim/common/text.h"

#include <elf.h>
#include <limits.h>

/* An open ELF file. The addresses are the file's own, to which `bias` is to be added. */
struct elf_file {
    int64_t descriptor;
    Elf64_Ehdr header;
    uintptr_t start; /* of its first page */
    uintptr_t end;   /* of its last page */
    uintptr_t alignment;
    uintptr_t program_headers;
    uintptr_t dynamic; /* 0 if it has no such section */
    uintptr_t code;    /* the first page of its last executable segment */
    uint64_t code_offset;
    bool executable_stack;
    uintptr_t bias;
    char path[PATH_MAX];
};

/* Reads the headers. False if they make no sense. */
bool segments_read(int64_t descriptor, struct elf_file *file);

/* Maps the file and sets its bias. One that is position-independent goes to `place` if that is
 * free. Returns 0 or -errno. */
int64_t segments_map(struct elf_file *file, uintptr_t place);

#endif

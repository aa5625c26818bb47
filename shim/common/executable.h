/* What the kernel would run for a path, and whether LD_PRELOAD can get the shim into it. */
#ifndef SHIM_COMMON_EXECUTABLE_H
#define SHIM_COMMON_EXECUTABLE_H

#include "shim/common/text.h"

#include <elf.h>

/* Executing libdetshim.so with a path in this variable runs that program under the launcher. */
#define LAUNCH_VARIABLE "DETSHIM_LAUNCH"

/* The first two are the kernel's limits. */
enum { MOST_NESTED_SCRIPTS = 5, SCRIPT_LINE_SIZE = 256, LOADER_PATH_SIZE = 1024 };

enum executable_kind {
    EXECUTABLE_UNKNOWN, /* it is missing, unreadable, or in another format */
    EXECUTABLE_GLIBC,
    EXECUTABLE_STATIC,
    EXECUTABLE_MUSL,
    EXECUTABLE_32_BIT,
    EXECUTABLE_FOREIGN,
    EXECUTABLE_SET_UID,
    EXECUTABLE_SET_GID,
    EXECUTABLE_WITH_CAPABILITIES,
};

struct executable {
    enum executable_kind kind;
    const char *file; /* the path itself, or the last of its script interpreters */
    /* The words of the scripts' first lines, which go in front of the path in the arguments. */
    const char *words[2 * MOST_NESTED_SCRIPTS];
    size_t word_count;
    char lines[MOST_NESTED_SCRIPTS + 1][SCRIPT_LINE_SIZE];
};

void executable_inspect(const char *path, struct executable *executable);

/* Whether it ignores LD_PRELOAD, but the launcher can start it. */
bool executable_needs_launcher(const struct executable *executable);

/* Reads a program header of an open ELF file. */
bool executable_read_segment(int64_t descriptor, const Elf64_Ehdr *header, uint32_t index,
                             Elf64_Phdr *segment);

/* Reads the path of the file's loader, which is empty if it names none. */
bool executable_read_loader(int64_t descriptor, const Elf64_Ehdr *header,
                            char path[LOADER_PATH_SIZE]);

#endif

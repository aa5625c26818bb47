/* The program's loaded objects, found without the loader's lock. Under definitions_lock. */
#ifndef SHIM_STACK_MODULES_H
#define SHIM_STACK_MODULES_H

#include "shim/base/elf.h"
#include "shim/trace/definitions.h"

#include <link.h>

struct module {
    struct module *next;
    const struct link_map *link_map;
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias;
    const void *unwind_index; /* .eh_frame_hdr, or NULL */
    const char *path;
    struct span build_id;
    uint64_t file_id; /* names any copy of its file; see plugin_files.h */
    struct trace_id id;
    bool plugin;  /* it was loaded after the program had started */
    bool runtime; /* a language's own library, which acts for its callers */
    bool is_shim;
    bool unloaded;
};

/* Rises whenever a module is found to be gone; whatever was cached by address is then stale. */
extern uint32_t modules_generation;

/* Takes note of the objects that the program starts with. */
void modules_start(void);

/* After a fork that caught the list half changed. */
void modules_forget_all(void);

/* NULL for memory that no object maps. A module's structure stays valid for ever. */
struct module *module_at(uintptr_t address);
/* The same among those that have been met already. */
struct module *module_known_at(uintptr_t address);

/* 0 for NULL. */
uint32_t module_id(struct module *module);

/* These take the lock themselves. */
/* Defines those that the program started with, so that every trace has their build ids. */
void modules_define_initial(void);
void modules_check_for_unloading(void);
void modules_note_unmapping(uintptr_t start, size_t size);

/* Need no lock. */
/* The next of the objects that make up libc; the first for NULL, and NULL after the last. */
const struct link_map *modules_next_libc_part(const struct link_map *part);
/* Of the code and constants of all that are loaded. */
size_t modules_rough_size(void);
/* libc's own definition, whatever stands in front of it; or 0. */
uintptr_t modules_find_in_libc(const char *symbol);
/* Enough of the shim's own module to unwind in it. */
struct module module_of_shim(void);

extern uintptr_t modules_loader_start;
extern size_t modules_loader_size;

/* In its code or its constants. */
static inline bool address_is_in_loader(uintptr_t address)
{
    return address - modules_loader_start < modules_loader_size;
}

bool address_is_in_shim(uintptr_t address);
/* The mapped ELF header of a loaded object, or NULL. */
const Elf64_Ehdr *module_header(const struct link_map *link_map);
/* The object's file. The result is kept for ever. */
const char *module_path(const struct link_map *link_map);

static inline struct elf_object module_object(const struct link_map *link_map)
{
    return (struct elf_object){link_map->l_addr, link_map->l_ld};
}

#endif

/* Which addresses hold code, and whether that code can change without a system call.
 * Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_CODE_MAP_H
#define SHIM_TRANSLATE_CACHE_CODE_MAP_H

#include "shim/base/memory.h"

enum code_kind {
    CODE_NONE,       /* executing it faults */
    CODE_UNREADABLE, /* execute-only */
    CODE_AWAY,       /* not known yet: its page must be brought in; see pages.h */
    CODE_STABLE,     /* read-only, or write-protected by the translator */
    CODE_CHANGEABLE, /* writable, or shared and so perhaps writable elsewhere */
};

/* Cuts `size` down to the bytes from `address` that can be read as code at once. */
enum code_kind code_map_look_up(uintptr_t address, size_t *size);

struct code_access {
    int32_t protection;
    bool shared;
};

/* These go by what is known already, with no look at the kernel's list. */
struct code_access code_map_access(uintptr_t address);
bool code_map_overlaps(uintptr_t start, size_t size);
/* Whether it can be read at once, and only a system call can change it. */
bool code_map_is_constant(uintptr_t address);

/* Reads such a word for the translation of the code at `user`, which is dropped when the word may
 * change. False if it is not aligned or not constant. */
bool code_map_read_constant(uintptr_t address, uintptr_t user, uint64_t *value);

/* The mapping around the address, if it is code that only a system call can change; or nothing. */
struct address_range code_map_constant_code(uintptr_t address);

/* The same for code that is writable, and only through this mapping. */
struct address_range code_map_private_writable_code(uintptr_t address);

static inline bool code_is_readable(enum code_kind kind)
{
    return kind == CODE_STABLE || kind == CODE_CHANGEABLE;
}

/* Each of these also drops the translations that the change makes wrong. */
void code_map_replace(uintptr_t start, size_t size, struct code_access access);
void code_map_protect(uintptr_t start, size_t size, int32_t protection);
void code_map_discard_contents(uintptr_t start, size_t size);
void code_map_drop_all_kinds(uintptr_t start, size_t size);

/* Visits the executable mappings that are known, in order. */
void code_map_visit(void (*visit)(struct address_range extent, void *argument), void *argument);

/* Asks the kernel, after a change whose extent is not known. */
bool code_map_reload(void);

#endif

/* Which addresses hold code, and whether that code can change without a system call.
 * Under translate_lock. */
#ifndef SHIM_TRANSLATE_CACHE_CODE_MAP_H
#define SHIM_TRANSLATE_CACHE_CODE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum code_kind {
    CODE_NONE,       /* executing it faults */
    CODE_UNREADABLE, /* execute-only */
    CODE_STABLE,
    CODE_CHANGEABLE, /* writable, or shared and so perhaps writable elsewhere */
};

void code_map_start(void);

/* Cuts `size` down to the bytes from `address` that can be read as code. */
enum code_kind code_map_look_up(uintptr_t address, size_t *size);

/* By what is known already, with no look at the kernel's list. */
bool code_map_is_stable(uintptr_t address, size_t size);
bool code_map_is_shared(uintptr_t address);

static inline bool code_is_readable(enum code_kind kind)
{
    return kind == CODE_STABLE || kind == CODE_CHANGEABLE;
}

/* Each of these also drops the translations that the change makes wrong. */
void code_map_replace(uintptr_t start, size_t size, int32_t protection, bool shared);
void code_map_protect(uintptr_t start, size_t size, int32_t protection);
void code_map_move(uintptr_t old_start, size_t old_size, uintptr_t start, size_t size);
void code_map_discard_contents(uintptr_t start, size_t size);

/* Asks the kernel, after a change whose extent is not known. */
bool code_map_reload(void);

#endif

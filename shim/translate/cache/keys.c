#include "shim/translate/cache/keys.h"

#include <stdbool.h>
#include <string.h>

enum { KEY_COUNT = 16, BITS_PER_KEY = 2 };

/* Around all that has ever been under each key: too wide a guess only costs time. */
static struct {
    uintptr_t start;
    uintptr_t end;
} bounds[KEY_COUNT];
static bool in_use;

void keys_note_use(int32_t key, uintptr_t start, size_t size)
{
    if (key <= 0 || key >= KEY_COUNT)
        return;
    if (!bounds[key].end || start < bounds[key].start)
        bounds[key].start = start;
    if (start + size > bounds[key].end)
        bounds[key].end = start + size;
    __atomic_store_n(&in_use, true, __ATOMIC_RELAXED);
}

uint32_t keys_guarding(uintptr_t start, size_t size)
{
    uint32_t bits = 0;
    for (uint32_t key = 1; in_use && key < KEY_COUNT; key++)
        if (start < bounds[key].end && bounds[key].start < start + size)
            bits |= 1U << key * BITS_PER_KEY;
    return bits;
}

void keys_note_move(uintptr_t old_start, uintptr_t start, size_t size)
{
    for (uint32_t bits = keys_guarding(old_start, 1); bits; bits &= bits - 1)
        keys_note_use(__builtin_ctz(bits) / BITS_PER_KEY, start, size);
}

static void write_rights(uint32_t rights)
{
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

uint32_t keys_open(void)
{
    uint32_t rights = 0;
    if (__atomic_load_n(&in_use, __ATOMIC_RELAXED))
        __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    if (rights)
        write_rights(0);
    return rights;
}

void keys_restore(uint32_t rights)
{
    if (rights)
        write_rights(rights);
}

void *keys_read(void *copy, uintptr_t address, size_t size)
{
    const uint32_t rights = keys_open();
    memcpy(copy, (const void *)address, size);
    keys_restore(rights);
    return copy;
}

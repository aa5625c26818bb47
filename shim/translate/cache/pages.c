#include "shim/translate/cache/pages.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/thread.h"

#include <time.h>

enum { PAUSE_NANOSECONDS = 20000 };

static struct page_claim *claims;
/* Page numbers, each in the place of its remainder. Page 0 is never code, and stands for none. */
static uintptr_t at_hand[1024];

static uintptr_t *place_of(uintptr_t page)
{
    return &at_hand[page % ARRAY_LENGTH(at_hand)];
}

void pages_forget(uintptr_t start, uintptr_t end)
{
    const uintptr_t first = start / memory_page_size;
    const uintptr_t count = (end - start) / memory_page_size;
    for (uintptr_t step = 0; step < count && step < ARRAY_LENGTH(at_hand); step++)
        if (*place_of(first + step) - first < count)
            *place_of(first + step) = 0;
}

void pages_claim(struct page_claim *claim, uintptr_t start, size_t size, bool changes)
{
    *claim = (struct page_claim){start & -memory_page_size,
                                 round_up(start + size, memory_page_size), changes, false, claims};
    for (struct page_claim *other = claims; other; other = other->next) {
        const bool overlaps = other->start < claim->end && claim->start < other->end;
        other->contested |= overlaps && changes;
        claim->contested |= overlaps && other->changes;
    }
    if (changes)
        pages_forget(claim->start, claim->end);
    claims = claim;
}

void pages_release(struct page_claim *claim)
{
    struct page_claim **link = &claims;
    while (*link != claim)
        link = &(*link)->next;
    *link = claim->next;
}

void pages_note_reuse(uintptr_t start, size_t size)
{
    for (struct page_claim *claim = claims; claim; claim = claim->next)
        claim->changes &= !(claim->start < start + size && start < claim->end);
}

bool pages_drop_claims(void)
{
    bool changing = false;
    for (; claims; claims = claims->next)
        changing |= claims->changes;
    return changing;
}

bool pages_are_changing(uintptr_t address)
{
    for (const struct page_claim *claim = claims; claim; claim = claim->next)
        if (claim->changes && address >= claim->start && address < claim->end)
            return true;
    return false;
}

bool pages_are_at_hand(uintptr_t address)
{
    const uintptr_t page = address / memory_page_size;
    return page && *place_of(page) == page;
}

/* A mapping can reach past the end of its file, where reading is a bus error. */
static bool is_readable(uintptr_t address)
{
    const uint32_t rights = keys_open();
    const bool readable = system_is_readable(address, 1);
    keys_restore(rights);
    return readable;
}

bool pages_are_resident(uintptr_t address)
{
    uint8_t resident = 0;
    if (pages_are_at_hand(address))
        return true;
    if (pages_are_changing(address) ||
        SYSTEM_CALL(SYS_mincore, address & -memory_page_size, 1, &resident) < 0 ||
        !(resident & 1) || !is_readable(address))
        return false;
    *place_of(address / memory_page_size) = address / memory_page_size;
    return true;
}

bool pages_bring_in(uintptr_t address)
{
    struct page_claim claim;
    pages_claim(&claim, address, 1, false);
    const bool changing = claim.contested;
    lock_release(&translate_lock);
    if (changing)
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, 0);
    const bool readable = !changing && is_readable(address);
    lock_take(&translate_lock);
    pages_release(&claim);
    if (readable && !claim.contested)
        *place_of(address / memory_page_size) = address / memory_page_size;
    return readable || claim.contested;
}

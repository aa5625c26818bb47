#include "shim/translate/cache/pages.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/thread.h"

#include <time.h>

enum {
    PAUSE_NANOSECONDS = 20000,
    PAGE_SHIFT = 12,
    WINDOW_PAGES = 16, /* as many as the kernel maps for one fault in a file */
    WINDOW_SIZE = WINDOW_PAGES << PAGE_SHIFT,
};

struct window {
    uint64_t number : 48;
    uint64_t at_hand : WINDOW_PAGES; /* a bit for each page */
};

static struct page_claim *claims;
/* Each is in the place of its number's remainder. */
static struct window windows[2048] SPARSE;

static struct window *place_of(uintptr_t number)
{
    return &windows[number % ARRAY_LENGTH(windows)];
}

/* The bits of the window's pages that lie in the range, which starts and ends on pages. */
static uint16_t pages_within(uintptr_t number, uintptr_t start, uintptr_t end)
{
    const uintptr_t base = number * WINDOW_SIZE;
    if (end <= base || start >= base + WINDOW_SIZE)
        return 0;
    const uintptr_t first = start > base ? (start - base) >> PAGE_SHIFT : 0;
    const uintptr_t after = end < base + WINDOW_SIZE ? (end - base) >> PAGE_SHIFT : WINDOW_PAGES;
    return (uint16_t)((1U << after) - (1U << first));
}

/* The range lies in one window. */
static void note_at_hand(uintptr_t start, uintptr_t end)
{
    const uintptr_t number = start / WINDOW_SIZE;
    struct window *const window = place_of(number);
    if (window->number != number)
        *window = (struct window){.number = number & (UINT64_MAX >> WINDOW_PAGES)};
    window->at_hand |= pages_within(number, start, end);
}

void pages_forget(uintptr_t start, uintptr_t end)
{
    const uintptr_t first = start / WINDOW_SIZE;
    for (uintptr_t number = first;
         number * WINDOW_SIZE < end && number - first < ARRAY_LENGTH(windows); number++) {
        struct window *const window = place_of(number);
        if (window->at_hand)
            window->at_hand &= (uint16_t)~pages_within(window->number, start, end);
    }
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

static bool is_changing(uintptr_t start, uintptr_t end)
{
    for (const struct page_claim *claim = claims; claim; claim = claim->next)
        if (claim->changes && claim->start < end && start < claim->end)
            return true;
    return false;
}

bool pages_are_changing(uintptr_t address)
{
    return is_changing(address, address + 1);
}

bool pages_are_at_hand(uintptr_t address)
{
    const struct window window = *place_of(address / WINDOW_SIZE);
    return window.number == address / WINDOW_SIZE &&
           window.at_hand >> (address >> PAGE_SHIFT) % WINDOW_PAGES & 1;
}

/* A mapping can reach past the end of its file, where reading is a bus error. Kernels before 5.14
 * must be asked about each page. */
static bool is_readable(uintptr_t start, size_t size)
{
    const uint32_t rights = keys_open();
    const bool readable = (size > memory_page_size &&
                           SYSTEM_CALL(SYS_madvise, start, size, MADV_POPULATE_READ) == 0) ||
                          system_is_readable(start, size);
    keys_restore(rights);
    return readable;
}

bool pages_find_resident(uintptr_t address, uintptr_t lowest, uintptr_t limit)
{
    const uintptr_t window = address & -(uintptr_t)WINDOW_SIZE;
    const uintptr_t page = address & -memory_page_size;
    uint8_t resident[WINDOW_PAGES] = {0};
    lowest = lowest > window ? lowest : window;
    limit = limit < window + WINDOW_SIZE ? limit : window + WINDOW_SIZE;
    if (is_changing(lowest, limit) ||
        SYSTEM_CALL(SYS_mincore, lowest, limit - lowest, resident) < 0 ||
        !(resident[(page - lowest) >> PAGE_SHIFT] & 1))
        return false;
    uintptr_t start = page;
    uintptr_t end = page + memory_page_size;
    while (start > lowest && resident[((start - lowest) >> PAGE_SHIFT) - 1] & 1)
        start -= memory_page_size;
    while (end < limit && resident[(end - lowest) >> PAGE_SHIFT] & 1)
        end += memory_page_size;
    if (!is_readable(start, end - start))
        return false;
    note_at_hand(start, end);
    return true;
}

bool pages_are_resident(uintptr_t address)
{
    const uintptr_t page = address & -memory_page_size;
    return pages_are_at_hand(address) ||
           pages_find_resident(address, page, page + memory_page_size);
}

bool pages_bring_in(uintptr_t address)
{
    struct page_claim claim;
    pages_claim(&claim, address, 1, false);
    const bool changing = claim.contested;
    lock_release(&translate_lock);
    if (changing)
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, 0);
    const bool readable = !changing && is_readable(address, 1);
    lock_take(&translate_lock);
    pages_release(&claim);
    if (readable && !claim.contested)
        note_at_hand(claim.start, claim.end);
    return readable || claim.contested;
}

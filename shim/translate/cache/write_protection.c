#include "shim/translate/cache/write_protection.h"

#include "shim/base/sorted.h"
#include "shim/common/system.h"
#include "shim/translate/cache/cache.h"

#include <sys/mman.h>

enum {
    CHECKS_PER_SAMPLE = 1021, /* a prime, so that a loop is not always sampled in the same block */
    /* The checks between so many samples take about as long as translating a page twice. */
    FIRST_THRESHOLD = 16,
    /* Each time that a page is protected its threshold doubles, since it may be one with data. */
    MOST_DOUBLINGS = 7,
    /* Each may cost two of the 65,530 mappings that a process can have. */
    MOST_PAGES = 8192,
};

struct protected_page {
    uintptr_t page;
    int32_t protection;
};

struct heat {
    uint16_t samples;
    uint16_t doublings;
};

const uint32_t write_protection_checks_per_sample = CHECKS_PER_SAMPLE;
uint64_t write_protection_epoch;

static struct sorted pages = SORTED_OF(struct protected_page);

/* Pages that share a place here are only protected sooner or later than is best. */
static struct heat *heat_of(uintptr_t page)
{
    static struct heat heats[8191];
    return &heats[page / memory_page_size % ARRAY_LENGTH(heats)];
}

bool write_protection_covers(uintptr_t address)
{
    return sorted_find(&pages, address & -memory_page_size);
}

bool write_protection_count_sample(uintptr_t page)
{
    struct heat *const heat = heat_of(page);
    if (write_protection_covers(page) || ++heat->samples < FIRST_THRESHOLD << heat->doublings)
        return false;
    heat->samples = 0;
    return true;
}

void write_protection_apply(uintptr_t page, int32_t protection)
{
    struct protected_page *const added =
        pages.area.used < MOST_PAGES * sizeof *added ? sorted_put(&pages, page) : NULL;
    if (!added)
        return;
    added->protection = protection;
    __atomic_add_fetch(&write_protection_epoch, 1, __ATOMIC_SEQ_CST);
    if (SYSTEM_CALL(SYS_mprotect, page, memory_page_size, PROT_READ | PROT_EXEC) < 0) {
        sorted_remove(&pages, page, page + 1);
        return;
    }
    if (heat_of(page)->doublings < MOST_DOUBLINGS)
        heat_of(page)->doublings++;
    cache_drop_range(page, page + memory_page_size);
}

/* Neighbours go in one call, so that no mapping is split that need not be. */
static bool restore(uintptr_t start, uintptr_t end)
{
    const struct protected_page *const after = sorted_from(&pages, end);
    bool restored = true;
    for (const struct protected_page *next = sorted_from(&pages, start); next < after;) {
        const struct protected_page first = *next;
        uintptr_t run_end = first.page;
        for (; next < after && next->page == run_end && next->protection == first.protection;
             next++)
            run_end += memory_page_size;
        cache_revoke_range(first.page, run_end);
        restored &=
            SYSTEM_CALL(SYS_mprotect, first.page, run_end - first.page, first.protection) == 0;
    }
    return restored;
}

/* A process that is out of mappings cannot have a part of one back, but can have them all. */
void write_protection_lift(uintptr_t start, uintptr_t end)
{
    start &= -memory_page_size;
    if (sorted_from(&pages, start) >= sorted_from(&pages, end))
        return;
    if (!restore(start, end))
        restore(start = 0, end = UINTPTR_MAX);
    sorted_remove(&pages, start, end);
}

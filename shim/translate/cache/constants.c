#include "shim/translate/cache/constants.h"

#include "shim/base/sorted.h"
#include "shim/translate/cache/cache.h"

struct constant_page {
    uintptr_t page;
    uintptr_t lowest_user;
    uintptr_t highest_user; /* 0 while there is none */
};

static struct sorted pages = SORTED_OF(struct constant_page);

bool constants_rely_on(uintptr_t address, uintptr_t user)
{
    const uintptr_t page = address & -memory_page_size;
    struct constant_page *const known = sorted_put(&pages, page);
    if (!known)
        return false;
    if (!known->highest_user || user < known->lowest_user)
        known->lowest_user = user;
    if (user > known->highest_user)
        known->highest_user = user;
    return true;
}

/* The pages of one table have much the same users, so they are dropped in one sweep. */
void constants_withdraw(uintptr_t start, uintptr_t end)
{
    uintptr_t lowest = UINTPTR_MAX;
    uintptr_t highest = 0;
    start &= -memory_page_size;
    for (const struct constant_page *known = sorted_from(&pages, start);
         known != sorted_end(&pages) && known->page < end; known++) {
        lowest = known->lowest_user < lowest ? known->lowest_user : lowest;
        highest = known->highest_user > highest ? known->highest_user : highest;
    }
    if (!highest)
        return;
    cache_drop_range(lowest, highest + 1);
    sorted_remove(&pages, start, end);
}

#include "shim/translate/diversions.h"

#include "shim/translate/cache.h"
#include "shim/translate/thread.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_DIVERSIONS = 1 << 20 };

static struct area storage; /* sorted */

static struct diversion *diversions_end(void)
{
    return (struct diversion *)(storage.base + storage.used);
}

static struct diversion *first_from(uintptr_t address)
{
    struct diversion *low = (struct diversion *)storage.base;
    struct diversion *high = diversions_end();
    while (low < high) {
        struct diversion *const middle = low + (high - low) / 2;
        if (middle->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct diversion diversions_next(uintptr_t address)
{
    const struct diversion *const next = first_from(address);
    return next < diversions_end() ? *next : (struct diversion){UINTPTR_MAX, 0};
}

void diversions_remove(uintptr_t start, uintptr_t end)
{
    struct diversion *const first = first_from(start);
    const struct diversion *const after = first_from(end);
    if (first == after)
        return;
    memmove(first, after, (size_t)(diversions_end() - after) * sizeof *first);
    storage.used -= (size_t)(after - first) * sizeof *first;
}

bool translate_divert(uintptr_t address, uintptr_t destination, uintptr_t *earlier)
{
    if (!storage.base)
        area_open(&storage, MOST_DIVERSIONS * sizeof(struct diversion), PROT_READ | PROT_WRITE);
    if (!area_has_room(&storage, sizeof(struct diversion)))
        return false;
    struct diversion *const place = first_from(address);
    *earlier = place < diversions_end() && place->address == address ? place->destination : 0;
    if (!*earlier) {
        memmove(place + 1, place, (size_t)(diversions_end() - place) * sizeof *place);
        storage.used += sizeof *place;
    }
    *place = (struct diversion){address, destination};
    if (translate_client)
        cache_drop_range(address, address + 1);
    return true;
}

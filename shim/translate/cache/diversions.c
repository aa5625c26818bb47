#include "shim/translate/cache/diversions.h"

#include "shim/base/sorted.h"
#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/constants.h"
#include "shim/translate/thread.h"

static struct sorted diversions = SORTED_OF(struct diversion);

struct diversion diversions_next(uintptr_t address)
{
    const struct diversion *const next = sorted_from(&diversions, address);
    return next != sorted_end(&diversions) ? *next : (struct diversion){UINTPTR_MAX, 0};
}

void diversions_remove(uintptr_t start, uintptr_t end)
{
    sorted_remove(&diversions, start, end);
}

bool translate_divert(uintptr_t address, uintptr_t destination, uintptr_t *earlier)
{
    struct diversion *const diversion = sorted_put(&diversions, address);
    if (!diversion)
        return false;
    *earlier = diversion->destination;
    diversion->destination = destination;
    if (translate_client) {
        cache_drop_range(address, address + 1);
        constants_withdraw(address, address + 1);
    }
    return true;
}

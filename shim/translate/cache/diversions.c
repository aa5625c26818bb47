#include "shim/translate/cache/diversions.h"

#include "shim/base/sorted.h"
#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/constants.h"
#include "shim/translate/thread.h"

#include <string.h>

struct diversion {
    uintptr_t address;
    uintptr_t destination;
    uint8_t length;
    uint8_t code[LONGEST_INSTRUCTION];
};

static struct sorted diversions = SORTED_OF(struct diversion);

uintptr_t diversions_next(uintptr_t address)
{
    const struct diversion *const next = sorted_from(&diversions, address);
    return next != sorted_end(&diversions) ? next->address : UINTPTR_MAX;
}

uintptr_t diversions_find(uintptr_t address, const uint8_t *code, size_t size)
{
    const struct diversion *const diversion = sorted_find(&diversions, address);
    if (!diversion)
        return 0;
    if (memcmp(code, diversion->code, size < diversion->length ? size : diversion->length) == 0)
        return diversion->destination;
    translate_client->diversion_lost(address);
    return 0;
}

bool translate_divert(uintptr_t address, size_t length, uintptr_t destination, uintptr_t *earlier)
{
    struct diversion *const diversion = sorted_put(&diversions, address);
    if (!diversion)
        return false;
    *earlier = diversion->destination;
    diversion->destination = destination;
    diversion->length = (uint8_t)(length < LONGEST_INSTRUCTION ? length : LONGEST_INSTRUCTION);
    memcpy(diversion->code, (const void *)address, diversion->length);
    if (translate_client) {
        cache_drop_range(address, address + 1);
        constants_withdraw(address, address + 1);
    }
    return true;
}

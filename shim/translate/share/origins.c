#include "shim/translate/share/origins.h"

#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/diversions.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/share/hash.h"
#include "shim/translate/thread.h"

#include <string.h>
#include <sys/mman.h>

struct area origins;
struct area origins_constants;

static uint32_t first_plain_kinds;

void origins_start(void)
{
    if (!origins.base) {
        area_open_dense(&origins, cache.code.capacity, PROT_READ | PROT_WRITE);
        area_open(&origins_constants, cache.code.capacity, PROT_READ | PROT_WRITE);
    }
    origins.used = origins_constants.used = 0;
    first_plain_kinds = decode_plain_kinds();
}

static bool is_at_hand(uintptr_t address)
{
    return pages_are_at_hand(address) || code_map_is_constant(address);
}

/* One module's fragments are checked in a row. */
static bool is_constant_code(uintptr_t start, size_t size, struct address_range *last)
{
    if (start < last->start || start >= last->end)
        *last = code_map_constant_code(start);
    return start + size <= last->end && is_at_hand(start) &&
           (!size || is_at_hand(start + size - 1));
}

/* The client has had no say in it: it is not diverted or redirected, and has no stop. */
static bool is_left_alone(const struct fragment *fragment)
{
    const uintptr_t start = fragment->start;
    const uintptr_t end = start + (fragment->size ? fragment->size : 1);
    return diversions_next(start) >= end && fragment->counted == translate_is_counted(start) &&
           (fragment->counted || translate_client->redirect(start) == start) &&
           (!probe_client_count || probe_clients_boundary(start - 1) >= end);
}

bool origins_note(const struct plan *plan, const struct fragment *fragment)
{
    const size_t constants_size = plan->constant_count * sizeof(struct constant);
    const size_t first_constant = origins_constants.used / sizeof(struct constant);
    struct origin *const origin = area_take(&origins, sizeof *origin);
    void *const constants = area_take(&origins_constants, constants_size);
    if (!origin || !constants)
        return false;
    memcpy(constants, plan->constants, constants_size);
    *origin = (struct origin){
        .source_hash = XXH3_64bits(plan->bytes, plan->size),
        .first_constant = (uint32_t)first_constant,
        .constant_count = (uint16_t)plan->constant_count,
        .module = NO_MODULE,
        .shareable = !plan->changeable && plan->continuation == plan->start + plan->size &&
                     decode_plain_kinds() == first_plain_kinds && is_left_alone(fragment),
    };
    return true;
}

static bool has_same_constants(const struct fragment *fragment, const struct origin *origin)
{
    const struct constant *const constants =
        (const struct constant *)origins_constants.base + origin->first_constant;
    for (size_t i = 0; i < origin->constant_count; i++) {
        const uintptr_t address = constants[i].address;
        uint64_t value = 0;
        if (!code_map_read_constant(address, fragment->start, &value) ||
            value != constants[i].value || diversions_next(address) == address)
            return false;
    }
    return true;
}

bool origins_check(const struct fragment *fragment, struct address_range *last)
{
    const struct origin *const origin = origin_of(cache_number_of(fragment));
    if (!is_constant_code(fragment->start, fragment->size, last) || !is_left_alone(fragment))
        return false;
    const uint32_t rights = keys_open();
    const uint64_t hash = XXH3_64bits((const void *)fragment->start, fragment->size);
    keys_restore(rights);
    return hash == origin->source_hash && has_same_constants(fragment, origin);
}

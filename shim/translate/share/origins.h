/* What each fragment was translated from, so that another process can tell whether it would have
 * made the same. Under translate_lock.
 *
 * This goes by contents and not by files: by a hash of the very bytes that were translated, and by
 * the constants that were built in. So it holds however a file was rebuilt or the code patched. */
#ifndef SHIM_TRANSLATE_SHARE_ORIGINS_H
#define SHIM_TRANSLATE_SHARE_ORIGINS_H

#include "shim/translate/build/plan.h"
#include "shim/translate/cache/code_map.h"

enum { NO_MODULE = UINT16_MAX };

struct origin {
    uint64_t source_hash;
    uint32_t first_constant;
    uint32_t next_in_module; /* see dormant.h */
    uint16_t constant_count;
    uint16_t module; /* likewise */
    bool shareable;
};

/* There is one origin for each fragment, in the same order. */
extern struct area origins;
extern struct area origins_constants;

static inline struct origin *origin_of(uint32_t fragment_number)
{
    return (struct origin *)origins.base + fragment_number;
}

/* For an empty cache. */
void origins_start(void);

/* For the fragment that has just been built. False without memory. */
bool origins_note(const struct plan *plan, const struct fragment *fragment);

/* Whether the fragment is right for this process. If so, it is dropped when its constants change.
 * `last` is empty at first, and spares lookups for as long as the lock is held. */
bool origins_check(const struct fragment *fragment, struct address_range *last);

#endif

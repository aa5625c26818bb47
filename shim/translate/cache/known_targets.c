#include "shim/translate/cache/known_targets.h"

/* About so many targets can be taken over in the time of one miss. */
enum { TARGETS_PER_MISS = 32 };

struct known_target {
    uint32_t fragment;
    uint32_t code;   /* offset in the cache */
    uint32_t table;  /* enum target_table */
    uint32_t offset; /* of its address from the fragment's start */
};

static uint32_t revivals;

static uint32_t known_count(void)
{
    return (uint32_t)(cache.known_targets.used / sizeof(struct known_target));
}

static void catch_up(struct translated_thread *thread)
{
    const struct known_target *const known = (const struct known_target *)cache.known_targets.base;
    for (uint32_t index = thread->known.taken; index < known_count(); index++) {
        struct fragment *const fragment = cache_fragment(known[index].fragment);
        if (fragment->dropped)
            continue;
        fragment->in_tables = true;
        targets_offer(thread, known[index].table, fragment->start + known[index].offset,
                      cache.code.base + known[index].code);
    }
    thread->known.taken = known_count();
    thread->known.misses = 0;
}

void known_targets_add(struct translated_thread *thread, enum target_table table,
                       struct entry entry)
{
    const uint32_t era = cache.generation + revivals;
    if (thread->known.era != era)
        thread->known = (struct known_targets_progress){.era = era};
    entry.fragment->in_tables = true;
    targets_add(thread, table, entry.fragment->start + entry.point->offset, entry.code);
    const uint32_t behind = known_count() - thread->known.taken;
    struct known_target *const added =
        entry.point->known_target ? NULL : area_take(&cache.known_targets, sizeof *added);
    if (added) {
        entry.point->known_target = true;
        *added = (struct known_target){cache_number_of(entry.fragment),
                                       (uint32_t)(entry.code - cache.code.base), table,
                                       entry.point->offset};
    }
    if (!behind)
        thread->known.taken = known_count();
    else if (++thread->known.misses >= behind / TARGETS_PER_MISS)
        catch_up(thread);
}

void known_targets_offer_again(void)
{
    revivals++;
}

#include "shim/translate/share/sharing.h"

#include "shim/translate/cache/code_map.h"
#include "shim/translate/share/dormant.h"
#include "shim/translate/share/hash.h"
#include "shim/translate/share/origins.h"
#include "shim/translate/share/store.h"
#include "shim/translate/thread.h"
#include "shim/x86/emit.h"

enum {
    /* Saving a fragment takes about this fraction of the time that translating it does. */
    SAVES_PER_TRANSLATION = 32,
    LEAST_NEW_FRAGMENTS = 8,
    /* Dropped fragments stay in a snapshot, so one that is mostly such is begun afresh. */
    MOST_FRAGMENTS_PER_SHARED = 3,
};

static struct translate_sharing request;
static uint64_t layout_hash;
static uint64_t key;
/* These are of the cache's contents, and mean nothing once it has been flushed. */
static uint32_t generation;
static bool saving;
static uint32_t stored_count; /* of fragments, in the snapshot last loaded or saved */
static uint32_t new_count;

void translate_share(const struct translate_sharing *sharing)
{
    request = *sharing;
}

static bool is_flushed(void)
{
    return generation != cache.generation;
}

static void add_to_layout(struct address_range extent, void *unused)
{
    (void)unused;
    if (!memory_is_own(extent.start))
        layout_hash = XXH64(&extent, sizeof extent, layout_hash);
}

/* All that shapes every fragment. The layout of the first modules shapes none, but it sends each
 * program to a snapshot that suits it. */
static uint64_t make_key(void)
{
    if (!layout_hash)
        code_map_visit(add_to_layout, NULL);
    const uint64_t facts[] = {
        layout_hash,
        request.options,
        (uint64_t)(cache.stubs.base - cache.code.base),
        cache.code.capacity,
        translate_client->served_function,
        emit_loop_is_fast(),
        decode_plain_kinds(),
    };
    const uint64_t build = XXH64(request.build_id, request.build_id_size, 0);
    return XXH64(probe_clients, probe_client_count * sizeof(uintptr_t),
                 XXH64(facts, sizeof facts, build));
}

static void start_empty(void)
{
    origins_start();
    dormant_start();
    generation = cache.generation;
    stored_count = new_count = 0;
}

void sharing_load(void)
{
    saving = false;
    if (!request.folder || !probe_clients_allow_sharing())
        return;
    key = make_key();
    start_empty();
    const enum store_result result = store_load(request.folder, key);
    saving = result == STORE_UNKNOWN ? request.outlasts_run : result != STORE_CLOSED;
    if (result == STORE_LOADED && cache_has_room()) {
        dormant_take_over();
        stored_count = cache_fragment_count();
    } else {
        cache_reset();
        start_empty();
    }
}

void sharing_save(void)
{
    if (!saving || is_flushed() || new_count < LEAST_NEW_FRAGMENTS ||
        new_count < stored_count / SAVES_PER_TRANSLATION)
        return;
    if (dormant_group() >= cache_fragment_count() / MOST_FRAGMENTS_PER_SHARED)
        store_save(request.folder, key);
    else if (stored_count)
        store_delete(request.folder, key);
    stored_count = cache_fragment_count();
    new_count = 0;
}

void translate_save(void)
{
    translated_thread_lock(translated_thread_current());
    sharing_save();
    lock_release(&translate_lock);
}

void sharing_note(const struct plan *plan, const struct fragment *fragment)
{
    saving = saving && !is_flushed() && origins_note(plan, fragment);
    new_count += saving && origin_of(cache_number_of(fragment))->shareable;
}

bool sharing_wake(uintptr_t address)
{
    return !is_flushed() && dormant_wake(address);
}

void sharing_stop_saving(void)
{
    request.folder = NULL;
    saving = false;
}

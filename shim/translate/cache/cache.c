#include "shim/translate/cache/cache.h"

#include "shim/base/assert.h"
#include "shim/common/system.h"
#include "shim/translate/cache/targets.h"
#include "shim/x86/emit.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    /* A fragment is listed under each granule of the program's addresses that it touches. */
    GRANULE_SHIFT = 7,
    GRANULES_PER_FRAGMENT = (FRAGMENT_MOST_BYTES >> GRANULE_SHIFT) + 2,
    BUCKET_COUNT = 1 << 18,
    /* A small cache uses only these, so that a short process touches few pages. */
    FIRST_BUCKET_COUNT = 1 << 11,
    STUB_SIZE = 16,
    /* The stubs' shared tails take the places of these exit numbers. */
    RESERVED_EXITS = 2,
    /* Generous bounds on what one instruction of the program can need. */
    STEP_MOST_CODE = 256,
    STEP_MOST_POINTS = 24,
    STEP_MOST_EXITS = 3,
    ANY_AHEAD = INT8_MAX + 1,
    FLUSH_PAUSE_NANOSECONDS = 100000,
    FLUSH_MOST_PAUSES = 100000,
};

/* A node of a hash chain. It repeats the fragment's bounds, so that a search touches no fragment
 * that it passes by. */
struct listing {
    uintptr_t start : 48;
    uintptr_t size : 16;
    uint32_t next;
    uint32_t fragment;
};

struct cache cache;

static uint32_t *buckets;
static uint32_t bucket_mask = FIRST_BUCKET_COUNT - 1;

static uint32_t *bucket_of(uintptr_t granule)
{
    return &buckets[granule & bucket_mask];
}

static struct listing *listing_at(uint32_t number)
{
    return (struct listing *)cache.listings.base + number;
}

/* An exit that is not a branch of the program is taken with rcx spilled. */
static uint8_t *stub_tail(enum exit_kind kind)
{
    return cache.stubs.base + (exit_is_linkable(kind) ? THREAD_ACCESS_SIZE : 0);
}

/* Exit 0 and listing 0 stand for none. */
bool cache_reset(void)
{
    cache.code.used = cache.fragments.used = cache.points.used = cache.known_targets.used = 0;
    cache.stubs.used = cache.exits.used = cache.listings.used = 0;
    cache.recalled = false;
    if (!area_take(&cache.stubs, (size_t)RESERVED_EXITS * STUB_SIZE) ||
        !area_take(&cache.exits, RESERVED_EXITS * sizeof(struct fragment_exit)) ||
        !area_take(&cache.listings, sizeof(struct listing)))
        return false;
    for (uint32_t number = 0; number < RESERVED_EXITS; number++)
        *cache_exit(number) = (struct fragment_exit){0};
    uint8_t *code = stub_tail(EXIT_CHANGED);
    emit_load_from_thread(&code, RCX, THREAD_RCX);
    emit_jump_through_thread(&code, THREAD_EXIT_ROUTINE);
    return cache_has_room();
}

bool cache_start(size_t size)
{
    const int32_t data = PROT_READ | PROT_WRITE;
    /* Code and stubs are opened together, so that a 32-bit displacement spans both. */
    area_open_dense(&cache.code, size, data | PROT_EXEC);
    area_open_dense(&cache.stubs, size / 2, data | PROT_EXEC);
    area_open_dense(&cache.fragments, size, data);
    area_open_dense(&cache.points, size, data);
    area_open_dense(&cache.exits, size, data);
    area_open_dense(&cache.listings, size, data);
    area_open_dense(&cache.known_targets, size, data);
    buckets = memory_map_dense(BUCKET_COUNT * sizeof *buckets, 0);
    return buckets && cache_reset();
}

bool cache_has_room(void)
{
    const size_t steps = FRAGMENT_MOST_STEPS + 1;
    return area_has_room(&cache.code, steps * STEP_MOST_CODE) &&
           area_has_room(&cache.points, steps * STEP_MOST_POINTS * sizeof(struct point)) &&
           area_has_room(&cache.exits, steps * STEP_MOST_EXITS * sizeof(struct fragment_exit)) &&
           area_has_room(&cache.stubs, steps * STEP_MOST_EXITS * STUB_SIZE) &&
           area_has_room(&cache.fragments, sizeof(struct fragment)) &&
           area_has_room(&cache.listings, GRANULES_PER_FRAGMENT * sizeof(struct listing));
}

static bool any_thread_in_cache(void)
{
    for (const struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        if (__atomic_load_n(&thread->in_cache, __ATOMIC_ACQUIRE))
            return true;
    return false;
}

/* With every branch unlinked and every table empty, a thread is out within one fragment. */
static void unlink_all(void)
{
    ASSERT(translate_lock.state != LOCK_FREE);
    const size_t exits = cache.exits.used / sizeof(struct fragment_exit);
    for (uint32_t number = RESERVED_EXITS; number < exits; number++)
        if (cache_exit(number)->linked)
            cache_unlink(number);
    for (size_t number = 0; number < cache_fragment_count(); number++)
        cache_fragment(number)->incoming = 0;
}

void translate_recall_threads(void)
{
    lock_take(&translate_lock);
    unlink_all();
    cache.recalled = true;
    for (struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        if (__atomic_load_n(&thread->in_cache, __ATOMIC_ACQUIRE))
            targets_remove_all(thread);
    lock_release(&translate_lock);
}

bool cache_flush(void)
{
    unlink_all();
    for (size_t number = 0; number < cache_fragment_count(); number++)
        cache_fragment(number)->dropped = true;
    for (struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        targets_remove_all(thread);
    for (uint32_t number = 1; number < cache.listings.used / sizeof(struct listing); number++)
        for (uintptr_t step = 0; step < GRANULES_PER_FRAGMENT; step++)
            *bucket_of((listing_at(number)->start >> GRANULE_SHIFT) + step) = 0;
    __atomic_thread_fence(__ATOMIC_SEQ_CST); /* pairs with dispatch_continue */
    for (uint32_t pauses = 0; any_thread_in_cache(); pauses++) {
        if (pauses == FLUSH_MOST_PAUSES)
            return false;
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = FLUSH_PAUSE_NANOSECONDS}, 0);
    }
    cache.generation++;
    return cache_reset();
}

static void list(const struct fragment *fragment)
{
    const uint32_t number = cache_number_of(fragment);
    /* The end counts too: the entry for a return from a last call lies there. */
    for (uintptr_t granule = fragment->start >> GRANULE_SHIFT;
         granule <= (fragment->start + fragment->size) >> GRANULE_SHIFT; granule++) {
        struct listing *const listing = area_take(&cache.listings, sizeof *listing);
        uint32_t *const bucket = bucket_of(granule);
        *listing =
            (struct listing){fragment->start & (UINT64_MAX >> 16), fragment->size, *bucket, number};
        *bucket = (uint32_t)(listing - listing_at(0));
    }
}

/* Lists every fragment again, except those that are dropped or yet to be added. */
static void outgrow_first_buckets(void)
{
    if (LIKELY(bucket_mask == BUCKET_COUNT - 1) || cache_fragment_count() < FIRST_BUCKET_COUNT / 2)
        return;
    memset(buckets, 0, FIRST_BUCKET_COUNT * sizeof *buckets);
    bucket_mask = BUCKET_COUNT - 1;
    cache.listings.used = sizeof(struct listing);
    for (size_t number = 0; number < cache_fragment_count(); number++)
        if (!cache_fragment(number)->dropped)
            list(cache_fragment(number));
}

static void unlink_incoming(const struct fragment *fragment)
{
    for (uint32_t number = fragment->incoming; number; number = cache_exit(number)->next_incoming)
        cache_unlink(number);
}

void cache_revive(struct fragment *fragment, bool valid)
{
    outgrow_first_buckets();
    fragment->dropped =
        !valid || !area_has_room(&cache.listings, GRANULES_PER_FRAGMENT * sizeof(struct listing));
    if (fragment->dropped)
        unlink_incoming(fragment);
    else
        list(fragment);
}

void cache_add(struct fragment *fragment)
{
    ASSERT(cache.code.used <= cache.code.mapped && cache.points.used <= cache.points.mapped);
    ASSERT(cache.code.used - fragment->code <= (size_t)(FRAGMENT_MOST_STEPS + 1) * STEP_MOST_CODE);
    ASSERT(fragment->point_count <= (FRAGMENT_MOST_STEPS + 1) * STEP_MOST_POINTS);
    ASSERT(fragment->exit_count <= (FRAGMENT_MOST_STEPS + 1) * STEP_MOST_EXITS);
    outgrow_first_buckets();
    list(fragment);
    cache.stubs.used = cache.exits.used / sizeof(struct fragment_exit) * STUB_SIZE;
    __atomic_store_n(&cache.fragments.used, cache.fragments.used + sizeof *fragment,
                     __ATOMIC_RELEASE);
}

/* The last of the entries that fit. */
static struct entry find_in_fragment(struct fragment *fragment, uintptr_t offset,
                                     enum entry_kind kind, int32_t ahead)
{
    struct point *point = cache_points(fragment);
    const struct point *const end = point + fragment->point_count;
    uint8_t *code = cache.code.base + fragment->code;
    struct entry found = {0};
    for (; point < end && point->offset < offset; code += point++->length)
        continue;
    for (; point < end && point->offset <= offset; code += point++->length)
        if (point->offset == offset && point->entry && point->repair == (enum repair)kind &&
            (ahead == ANY_AHEAD || point->ahead == ahead))
            found = (struct entry){code, fragment, point->ahead, point};
    return found;
}

void cache_prefetch(uintptr_t pc)
{
    __builtin_prefetch(bucket_of(pc >> GRANULE_SHIFT));
}

struct entry cache_find(uintptr_t pc, enum entry_kind kind, int32_t ahead)
{
    for (uint32_t number = *bucket_of(pc >> GRANULE_SHIFT); number;) {
        const struct listing *const listing = listing_at(number);
        const uintptr_t offset = pc - listing->start;
        number = listing->next;
        if (offset > (kind == ENTRY_CALL ? 0 : listing->size) ||
            (ahead == ANY_AHEAD && offset == listing->size))
            continue;
        const struct entry found =
            find_in_fragment(cache_fragment(listing->fragment), offset, kind, ahead);
        if (found.code)
            return found;
    }
    return (struct entry){0};
}

struct entry cache_find_instruction(uintptr_t pc)
{
    return cache_find(pc, ENTRY_PLAIN, ANY_AHEAD);
}

uintptr_t cache_next_start(uintptr_t pc, uintptr_t limit, bool *covered)
{
    for (uintptr_t granule = pc >> GRANULE_SHIFT; granule << GRANULE_SHIFT < limit; granule++) {
        for (uint32_t number = *bucket_of(granule); number; number = listing_at(number)->next) {
            const struct listing *const listing = listing_at(number);
            if (listing->start >= limit || listing->start + FRAGMENT_MOST_BYTES < pc)
                continue;
            if (listing->start > pc)
                limit = listing->start;
            else
                *covered |= pc - listing->start < listing->size;
        }
    }
    return limit;
}

struct point cache_find_point(const uint8_t *code, const struct fragment **fragment)
{
    size_t offset = (size_t)(code - cache.code.base);
    size_t low = 0;
    size_t high = __atomic_load_n(&cache.fragments.used, __ATOMIC_ACQUIRE) / sizeof **fragment;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (cache_fragment(middle)->code <= offset)
            low = middle;
        else
            high = middle;
    }
    *fragment = cache_fragment(low);
    const struct point *point = cache_points(*fragment);
    for (offset -= (*fragment)->code; offset >= point->length; point++)
        offset -= point->length;
    ASSERT(point < cache_points(*fragment) + (*fragment)->point_count);
    return *point;
}

uint8_t *cache_write_stub(uint32_t exit_number)
{
    const enum exit_kind kind = cache_exit(exit_number)->kind;
    uint8_t *const stub = cache.stubs.base + (size_t)exit_number * STUB_SIZE;
    uint8_t *code = stub;
    if (kind == EXIT_CALL)
        emit_store_on_stack(&code, R10, 0);
    emit_load_constant(&code, R10, exit_number);
    emit_jump(&code, stub_tail(kind));
    return stub;
}

void cache_link(uint32_t exit_number, struct entry entry)
{
    struct fragment_exit *const branch = cache_exit(exit_number);
    ASSERT(!branch->linked && exit_is_linkable(branch->kind));
    ASSERT(entry.ahead == branch->ahead && !entry.fragment->dropped);
    branch->linked = true;
    branch->next_incoming = entry.fragment->incoming;
    entry.fragment->incoming = exit_number;
    emit_retarget(cache.code.base + branch->site, entry.code);
}

/* A stub that is written again gets the same bytes, so a thread may be running it meanwhile. */
void cache_unlink(uint32_t exit_number)
{
    struct fragment_exit *const branch = cache_exit(exit_number);
    branch->linked = false;
    emit_retarget(cache.code.base + branch->site, cache_write_stub(exit_number));
}

void cache_link_exits(const struct fragment *fragment)
{
    const uint32_t end = fragment->first_exit + fragment->exit_count;
    for (uint32_t number = fragment->first_exit; number < end; number++) {
        const struct fragment_exit *const branch = cache_exit(number);
        if (!exit_is_linkable(branch->kind) || branch->linked)
            continue;
        const struct entry entry = cache_find(
            branch->target, branch->kind == EXIT_CALL ? ENTRY_CALL : ENTRY_PLAIN, branch->ahead);
        if (entry.code)
            cache_link(number, entry);
        else
            cache_unlink(number);
    }
}

/* The code stays where it is until the next flush: a thread may still be running it. */
void cache_drop(struct fragment *fragment)
{
    ASSERT(translate_lock.state != LOCK_FREE);
    if (fragment->dropped)
        return;
    fragment->dropped = true;
    unlink_incoming(fragment);
    const struct point *const points = cache_points(fragment);
    for (size_t i = 0; fragment->in_tables && i < fragment->point_count; i++)
        if (points[i].entry && !points[i].ahead)
            targets_remove(points[i].repair == REPAIR_RETURNED ? TARGETS_OF_RETURNS
                                                               : TARGETS_OF_JUMPS,
                           fragment->start + points[i].offset);
    /* Code that is rewritten often would otherwise leave long chains behind. */
    for (uintptr_t granule = fragment->start >> GRANULE_SHIFT;
         granule <= (fragment->start + fragment->size) >> GRANULE_SHIFT; granule++) {
        uint32_t *link = bucket_of(granule);
        while (cache_fragment(listing_at(*link)->fragment) != fragment)
            link = &listing_at(*link)->next;
        *link = listing_at(*link)->next;
    }
}

/* A store of one byte cannot tear an instruction that another thread is fetching. */
static void make_every_point_fault(struct fragment *fragment)
{
    fragment->revoked = true;
    const struct point *point = cache_points(fragment);
    const struct point *const end = point + fragment->point_count;
    for (uint8_t *code = cache.code.base + fragment->code; point < end; code += point++->length)
        if (point->length)
            __atomic_store_n(code, OPCODE_HALT, __ATOMIC_RELEASE);
}

bool cache_is_revoked(const uint8_t *code)
{
    const struct fragment *fragment = NULL;
    if ((uintptr_t)code - (uintptr_t)cache.code.base >= cache.code.used)
        return false;
    cache_find_point(code, &fragment);
    return fragment->revoked;
}

/* A fragment that only touches the range is dropped too, but has taken no byte from it. */
static void drop_range(uintptr_t start, uintptr_t end, bool revokes)
{
    const uintptr_t first = start >> GRANULE_SHIFT;
    for (uintptr_t granule = first;
         granule <= (end - 1) >> GRANULE_SHIFT && granule - first <= bucket_mask; granule++) {
        for (uint32_t number = *bucket_of(granule); number; number = listing_at(number)->next) {
            struct fragment *const fragment = cache_fragment(listing_at(number)->fragment);
            if (fragment->start >= end || fragment->start + fragment->size < start)
                continue;
            cache_drop(fragment);
            if (revokes && fragment->start + fragment->size > start)
                make_every_point_fault(fragment);
        }
    }
}

void cache_drop_range(uintptr_t start, uintptr_t end)
{
    drop_range(start, end, false);
}

void cache_revoke_range(uintptr_t start, uintptr_t end)
{
    drop_range(start, end, true);
}

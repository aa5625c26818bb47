#include "shim/base/memory.h"

#include "shim/common/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    KEPT_CAPACITY = 1 << 30,
    SMALLEST_GROWTH = 64 << 10,
    SMALLEST_MOVING_AREA = 256,
    HUGE_PAGE = 2 << 20,
    /* From this size on, an area grows by huge pages: fewer faults and fewer TLB misses. */
    HUGE_PAGE_THRESHOLD = 512 << 10,
    LARGE_PROGRAM = 8 << 20,
    PLACEMENT_TRIES = 64,
    SHARE_OF_LIMIT = 4,
};

size_t memory_page_size;

static uintptr_t first_address;
static uintptr_t next_address;
static struct area kept;
static bool program_is_large;

static uintptr_t claim_addresses(size_t size)
{
    return __atomic_fetch_add(&next_address, size, __ATOMIC_RELAXED);
}

/* What is to be mapped. */
struct backing {
    int32_t protection;
    int32_t flags;
    int64_t file;
};

static struct backing zeroes(int32_t protection)
{
    return (struct backing){protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1};
}

static int64_t map_at(uintptr_t address, size_t size, struct backing backing, int32_t placement)
{
    return SYSTEM_CALL(SYS_mmap, address, size, backing.protection, backing.flags | placement,
                       backing.file, 0);
}

/* Under a limit on address space, most of it is left to the program. */
static int64_t map_new(uintptr_t address, size_t size, struct backing backing)
{
    static size_t total;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
    if (__atomic_load_n(&total, __ATOMIC_RELAXED) + size > limit.rlim_cur / SHARE_OF_LIMIT)
        return -ENOMEM;
    const int64_t result = map_at(address, size, backing, MAP_FIXED_NOREPLACE);
    if (!system_failed(result))
        __atomic_add_fetch(&total, size, __ATOMIC_RELAXED);
    return result;
}

/* The kernel places the executable at two thirds of the address space, and everything else
 * downwards from the top or, in the legacy layout, upwards from a third. A quarter is clear of
 * all those, and of the sanitizers' shadow memory. */
void memory_start(size_t page_size, uintptr_t start)
{
    const uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    memory_page_size = page_size;
    first_address = next_address = start ? start : UINT64_C(1) << (62 - __builtin_clzll(stack));
    area_open(&kept, KEPT_CAPACITY, PROT_READ | PROT_WRITE);
}

void memory_end(void)
{
    SYSTEM_CALL(SYS_munmap, first_address, next_address - first_address);
}

bool memory_is_own(uintptr_t address)
{
    return address >= first_address && address < __atomic_load_n(&next_address, __ATOMIC_RELAXED);
}

static int64_t map_before_room(size_t size, size_t room, struct backing backing)
{
    size = round_up(size, memory_page_size);
    for (uint32_t tries = 0; tries < PLACEMENT_TRIES; tries++) {
        const int64_t result = map_new(claim_addresses(size + room), size, backing);
        if (result != -EEXIST)
            return result;
        claim_addresses((size_t)HUGE_PAGE << (tries / 4));
    }
    return -ENOMEM;
}

static void *pages_or_null(int64_t result)
{
    return system_failed(result) ? NULL : (void *)result;
}

void *memory_map(size_t size, int32_t protection)
{
    return pages_or_null(map_before_room(size, 0, zeroes(protection)));
}

int64_t memory_map_file(size_t size, int32_t protection, int32_t flags, int64_t file)
{
    return map_before_room(size, 0, (struct backing){protection, flags, file});
}

void *memory_map_sparse(size_t size, size_t room)
{
    void *const start = pages_or_null(map_before_room(size, room, zeroes(PROT_READ | PROT_WRITE)));
    if (start)
        SYSTEM_CALL(SYS_madvise, start, size, MADV_NOHUGEPAGE);
    return start;
}

void memory_note_program_size(size_t size)
{
    struct rlimit limit = {0};
    program_is_large = size >= LARGE_PROGRAM &&
                       SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) == 0 &&
                       limit.rlim_cur == RLIM_INFINITY;
}

/* The last `huge` bytes, which are whole huge pages and may be more than all, are advised as such.
 */
static void *map_with_huge_end(size_t size, size_t huge, size_t room)
{
    const size_t whole = size > huge ? size : huge;
    const uintptr_t end = round_up(claim_addresses(whole + room + HUGE_PAGE) + whole, HUGE_PAGE);
    if (system_failed(map_new(end - whole, whole, zeroes(PROT_READ | PROT_WRITE))))
        return NULL;
    SYSTEM_CALL(SYS_madvise, end - huge, huge, MADV_HUGEPAGE);
    return (void *)(end - size);
}

void *memory_map_dense(size_t size, size_t room)
{
    size = round_up(size, memory_page_size);
    void *const dense = program_is_large ? map_with_huge_end(size, HUGE_PAGE, room) : NULL;
    return dense ? dense : memory_map_sparse(size, room);
}

bool memory_map_in_room(void *pages, size_t size)
{
    return !system_failed(map_new((uintptr_t)pages, size, zeroes(PROT_READ | PROT_WRITE)));
}

void memory_vacate(void *pages, size_t size)
{
    map_at((uintptr_t)pages, size, zeroes(PROT_NONE), MAP_FIXED);
}

void memory_renew(void *pages, size_t size)
{
    map_at((uintptr_t)pages, size, zeroes(PROT_READ | PROT_WRITE), MAP_FIXED);
}

/* Takes no lock, so that a fork cannot catch it half done. Threads that race to map the same
 * piece find it there. */
void *memory_keep(size_t size)
{
    size = round_up(size, 16);
    void *const huge = size >= HUGE_PAGE ? map_with_huge_end(round_up(size, memory_page_size),
                                                             size & -(size_t)HUGE_PAGE, 0)
                                         : NULL;
    if (huge)
        return huge;
    if (size >= SMALLEST_GROWTH)
        return memory_map(size, PROT_READ | PROT_WRITE);
    const size_t start = __atomic_fetch_add(&kept.used, size, __ATOMIC_RELAXED);
    size_t mapped = 0;
    while ((mapped = __atomic_load_n(&kept.mapped, __ATOMIC_ACQUIRE)) < start + size) {
        if (mapped == kept.capacity)
            return NULL;
        const int64_t result =
            map_new((uintptr_t)kept.base + mapped, SMALLEST_GROWTH, zeroes(kept.protection));
        if (system_failed(result) && result != -EEXIST)
            return NULL;
        __atomic_compare_exchange_n(&kept.mapped, &mapped, mapped + SMALLEST_GROWTH, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    return kept.base + start;
}

char *memory_keep_string(const char *string, size_t length)
{
    char *const copy = memory_keep(length + 1);
    return copy ? memcpy(copy, string, length) : NULL;
}

void memory_release(void *memory, size_t size)
{
    if (size >= SMALLEST_GROWTH)
        SYSTEM_CALL(SYS_madvise, memory, size, MADV_DONTNEED);
}

/* Copies the `used` bytes of an array, and releases all its `size`. NULL without memory. */
static void *move_to_larger(void *array, size_t used, size_t size, size_t larger)
{
    void *const moved = memory_keep(larger);
    if (!moved)
        return NULL;
    if (used)
        memcpy(moved, array, used);
    memory_release(array, size);
    return moved;
}

bool memory_double(void **items, size_t *capacity, size_t item_size)
{
    const size_t larger = *capacity ? 2 * *capacity : 32;
    const size_t size = *capacity * item_size;
    void *const moved = move_to_larger(*items, size, size, larger * item_size);
    if (!moved)
        return false;
    *items = moved;
    *capacity = larger;
    return true;
}

void *memory_place(size_t size)
{
    return (void *)claim_addresses(round_up(size, memory_page_size));
}

/* The first `small` bytes get small pages, and the rest is aligned for huge ones. */
static void open_area(struct area *area, size_t capacity, int32_t protection, size_t small)
{
    capacity = round_up(capacity, memory_page_size);
    const uintptr_t base =
        round_up(claim_addresses(capacity + HUGE_PAGE) + small, HUGE_PAGE) - small;
    *area = (struct area){.base = (uint8_t *)base, .capacity = capacity, .protection = protection};
}

void area_open(struct area *area, size_t capacity, int32_t protection)
{
    open_area(area, capacity, protection, HUGE_PAGE_THRESHOLD);
}

void area_open_dense(struct area *area, size_t capacity, int32_t protection)
{
    open_area(area, capacity, protection, program_is_large ? 0 : HUGE_PAGE_THRESHOLD);
}

static bool move_area(struct area *area, size_t size)
{
    size_t larger = area->mapped ? 2 * area->mapped : SMALLEST_MOVING_AREA;
    while (larger - area->used < size)
        larger *= 2;
    uint8_t *const moved = move_to_larger(area->base, area->used, area->mapped, larger);
    if (!moved)
        return false;
    area->base = moved;
    area->mapped = larger;
    return true;
}

bool area_grow(struct area *area, size_t size)
{
    if (area->moves)
        return move_area(area, size);
    if (size > area->capacity - area->used)
        return false;
    while (area->mapped - area->used < size) {
        const uintptr_t end = (uintptr_t)area->base + area->mapped;
        const bool huge = end % HUGE_PAGE == 0;
        size_t growth = huge ? HUGE_PAGE : area->mapped ? area->mapped : SMALLEST_GROWTH;
        if (growth > area->capacity - area->mapped)
            growth = area->capacity - area->mapped;
        if (system_failed(map_new(end, growth, zeroes(area->protection))))
            return false;
        if (huge)
            SYSTEM_CALL(SYS_madvise, end, growth, MADV_HUGEPAGE);
        area->mapped += growth;
    }
    return true;
}

void *area_take(struct area *area, size_t size)
{
    size = round_up(size, 8);
    if (!area_has_room(area, size))
        return NULL;
    area->used += size;
    return area->base + area->used - size;
}

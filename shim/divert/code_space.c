#include "shim/divert/code_space.h"

#include "shim/base/auxiliary.h"
#include "shim/base/elf.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"

#include <string.h>
#include <sys/mman.h>

enum {
    POOL_SIZE = 256 << 10,
    MOST_POOLS = 1024,
    LARGEST_PAGE = 64 << 10,
    CODE = PROT_READ | PROT_EXEC
};

struct pool {
    uintptr_t start;
    size_t used;
};

void (*code_space_on_new_pool)(uintptr_t start, uintptr_t end);

static struct pool pools[MOST_POOLS] SPARSE;
static size_t pool_count;

/* The pages of the latest write, while they are writable. */
static struct {
    uintptr_t start;
    size_t length;
    bool in_batch;
} written;

/* The shim lies among the libraries, so they are served with no new mapping to move the program's.
 */
static uint8_t own_pool[POOL_SIZE + LARGEST_PAGE] SPARSE;

static bool is_within_reach(uintptr_t pool, uintptr_t near, size_t reach)
{
    return (pool > near ? pool + POOL_SIZE - near : near - pool) <= reach;
}

static bool map_code(uintptr_t address, size_t size)
{
    return SYSTEM_CALL(SYS_mmap, address, size, CODE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
                       0) == (int64_t)address;
}

/* Below the code, since an executable's heap grows upwards from it. There is little room below one
 * that is not position-independent, so then it is as far above as will serve its neighbours too. */
static uintptr_t map_pool(uintptr_t near, size_t reach)
{
    static bool own_pool_is_used;
    const uintptr_t own = round_up((uintptr_t)own_pool, memory_page_size);
    if (!own_pool_is_used && is_within_reach(own, near, reach) &&
        SYSTEM_CALL(SYS_mprotect, own, POOL_SIZE, CODE) == 0) {
        own_pool_is_used = true;
        return own;
    }
    for (uintptr_t start = near & -(uintptr_t)POOL_SIZE;
         start > POOL_SIZE && is_within_reach(start -= POOL_SIZE, near, reach);)
        if (map_code(start, POOL_SIZE))
            return start;
    for (uintptr_t start = (near + reach / 4 * 3) & -(uintptr_t)POOL_SIZE; start > near;
         start -= POOL_SIZE)
        if (map_code(start, POOL_SIZE))
            return start;
    return 0;
}

uintptr_t code_space_take(uintptr_t near, size_t reach, size_t size)
{
    struct pool *pool = pools;
    while (pool < pools + pool_count &&
           !(is_within_reach(pool->start, near, reach) && pool->used + size <= POOL_SIZE))
        pool++;
    if (pool == pools + pool_count) {
        if (pool_count == MOST_POOLS || !(pool->start = map_pool(near, reach)))
            return 0;
        if (code_space_on_new_pool)
            code_space_on_new_pool(pool->start, pool->start + POOL_SIZE);
        pool_count++;
    }
    pool->used += size;
    return pool->start + pool->used - size;
}

/* Nothing may go above the loader, where the first thread's stack has yet to grow. */
bool code_space_take_at(uintptr_t address, size_t size)
{
    static uintptr_t pages[256] SPARSE;
    static size_t page_count;
    const uintptr_t page = address & -memory_page_size;
    if (address + size > page + memory_page_size || page >= auxiliary_value(AT_SYSINFO_EHDR))
        return false;
    size_t known = 0;
    while (known < page_count && pages[known] != page)
        known++;
    if (known == page_count) {
        if (page_count == ARRAY_LENGTH(pages) || !map_code(page, memory_page_size))
            return false;
        pages[page_count++] = page;
    }
    /* Its users end what they write with a byte that is not zero. */
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)address)[i])
            return false;
    return true;
}

static void protect_written(void)
{
    if (written.length)
        SYSTEM_CALL(SYS_mprotect, written.start, written.length, CODE);
    written.length = 0;
}

bool code_write(uintptr_t address, const void *bytes, size_t size)
{
    uintptr_t start = address & -memory_page_size;
    size_t length = round_up(address + size - start, memory_page_size);
    /* The kernel does not let the vDSO's mapping be split. */
    if (address_is_in_vdso(address)) {
        start = auxiliary_value(AT_SYSINFO_EHDR);
        length = vdso_size();
    }
    if (start != written.start || length != written.length) {
        protect_written();
        if (SYSTEM_CALL(SYS_mprotect, start, length, CODE | PROT_WRITE) < 0)
            return false;
        written.start = start;
        written.length = length;
    }
    memcpy((void *)address, bytes, size);
    __builtin___clear_cache((char *)address, (char *)address + size);
    if (!written.in_batch)
        protect_written();
    return true;
}

void code_begin_batch(void)
{
    written.in_batch = true;
}

void code_end_batch(void)
{
    written.in_batch = false;
    protect_written();
}

#include "shim/defuse/addresses.h"

#include "shim/base/auxiliary.h"
#include "shim/base/mappings.h"
#include "shim/common/settings.h"
#include "shim/syscalls/rules.h"

#include <errno.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, PLACEMENT_TRIES = 16, ROUND_ADDRESS = 64 << 20 };

static uintptr_t *next_place;

/* The end of the address space, which on arm64 depends on the kernel. */
static uintptr_t top(void)
{
    return UINT64_C(1) << (64 - __builtin_clzll(auxiliary_value(AT_RANDOM)));
}

uintptr_t addresses_of_stack(void)
{
    return top() - top() / 128 - top() / 2048;
}

uintptr_t addresses_of_loader(void)
{
    return addresses_of_stack() - top() / 2048;
}

uintptr_t addresses_of_program(void)
{
    return (top() - memory_page_size) / 3 * 2;
}

static int64_t reserve(uintptr_t start, size_t size)
{
    return SYSTEM_CALL(SYS_mmap, start, size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
}

/* No address is given twice, so what was unmapped earlier moves nothing. Returns 0 when the room
 * has run out, after 16 TB on x86-64; the kernel then chooses. */
static uintptr_t take_place(size_t size, size_t alignment)
{
    const uintptr_t lowest = addresses_of_loader() - top() / 8;
    size = round_up(size, memory_page_size);
    for (uint32_t tries = 0; size && tries < PLACEMENT_TRIES; tries++) {
        uintptr_t end = __atomic_load_n(next_place, __ATOMIC_RELAXED);
        uintptr_t start = 0;
        do {
            if (end < lowest || size > end - lowest)
                return 0;
            start = (end - size) & -alignment;
        } while (!__atomic_compare_exchange_n(next_place, &end, start, false, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED));
        const int64_t result = reserve(start, size);
        if (!system_failed(result))
            SYSTEM_CALL(SYS_munmap, result, size);
        if (result != -EEXIST)
            return (uintptr_t)result == start ? start : 0;
    }
    return 0;
}

/* A file starts at a round address, so that a small change in its size moves no other. */
static void before_mmap(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    uint64_t *const arguments = request->arguments;
    const uint64_t known = MAP_TYPE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_DENYWRITE | MAP_STACK |
                           MAP_POPULATE | MAP_LOCKED;
    const bool small = arguments[3] & MAP_ANONYMOUS && arguments[1] < HUGE_PAGE;
    if (arguments[0] || (uint32_t)arguments[3] & ~known)
        return;
    arguments[0] = take_place(arguments[1], small ? memory_page_size : HUGE_PAGE);
    if (arguments[0])
        arguments[3] |= MAP_FIXED_NOREPLACE;
}

/* A mapping that cannot grow where it is moves to a place that has room to double in. */
static void before_mremap(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    uint64_t *const arguments = request->arguments;
    if ((uint32_t)arguments[3] != MREMAP_MAYMOVE || arguments[2] <= arguments[1] ||
        arguments[2] > top())
        return;
    if (!system_failed(SYSTEM_CALL(SYS_mremap, arguments[0], arguments[1], arguments[2], 0)))
        arguments[1] = arguments[2];
    else if ((arguments[4] = take_place(2 * arguments[2], HUGE_PAGE)))
        arguments[3] |= MREMAP_FIXED;
}

void addresses_start(uintptr_t *next)
{
    static const struct syscall_rule rules[] = {
        {SYS_mmap, .before = before_mmap},
        {SYS_mremap, .before = before_mremap},
        {0},
    };
    next_place = next;
    if (settings.defuse & DEFUSE_ENVIRONMENT)
        syscall_rules_add(rules);
}

static void fill_gap_below(const struct mapping *mapping, void *argument)
{
    uintptr_t *const filled = argument;
    if (mapping->start > *filled && mapping->end <= auxiliary_value(AT_RANDOM))
        reserve(*filled, mapping->start - *filled);
    if (mapping->end > *filled)
        *filled = mapping->end;
}

void addresses_fill_gaps(void)
{
    uintptr_t filled = ((uintptr_t)&next_place - ROUND_ADDRESS / 4) & -(uintptr_t)ROUND_ADDRESS;
    mappings_visit(fill_gap_below, &filled);
}

#include "shim/translate/cache/code_map.h"

#include "shim/base/mappings.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/constants.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/cache/write_protection.h"

#include <string.h>
#include <sys/mman.h>

/* Only executable, read-only and shared mappings are kept: a shared one may be made executable
 * later. A range that is missing is looked up in the kernel's list when something jumps there. */
struct range {
    uintptr_t start;
    uintptr_t end;
    int32_t protection;
    bool shared;
};

static struct area storage = {.moves = true}; /* sorted, and no two overlap */

static struct range *ranges_end(void)
{
    return (struct range *)(storage.base + storage.used);
}

static struct range *first_ending_after(uintptr_t address)
{
    struct range *low = (struct range *)storage.base;
    struct range *high = ranges_end();
    while (low < high) {
        struct range *const middle = low + (high - low) / 2;
        if (middle->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct range *range_at(uintptr_t address)
{
    const struct range *const range = first_ending_after(address);
    return range < ranges_end() && range->start <= address ? range : NULL;
}

static enum code_kind kind_of(const struct range *range)
{
    if (!range || !(range->protection & PROT_EXEC))
        return CODE_NONE;
    if (!(range->protection & (PROT_READ | PROT_WRITE)))
        return CODE_UNREADABLE;
    return range->shared || range->protection & PROT_WRITE ? CODE_CHANGEABLE : CODE_STABLE;
}

static enum code_kind kind_at(const struct range *range, uintptr_t address)
{
    const enum code_kind kind = kind_of(range);
    return kind == CODE_CHANGEABLE && write_protection_covers(address) ? CODE_STABLE : kind;
}

/* Without memory the old ranges are dropped all the same, which only costs a reload later. */
static void store(struct range wanted)
{
    struct range pieces[3];
    const bool has_room = area_has_room(&storage, sizeof pieces);
    struct range *const first = first_ending_after(wanted.start);
    struct range *after = first;
    while (after < ranges_end() && after->start < wanted.end)
        after++;
    size_t count = 0;
    if (after > first && first->start < wanted.start) {
        pieces[count] = *first;
        pieces[count++].end = wanted.start;
    }
    if (wanted.shared || wanted.protection & PROT_EXEC || wanted.protection == PROT_READ)
        pieces[count++] = wanted;
    if (after > first && after[-1].end > wanted.end) {
        pieces[count] = after[-1];
        pieces[count++].start = wanted.end;
    }
    if (!has_room)
        count = 0;
    const size_t later = (size_t)(ranges_end() - after);
    if (first + count != after)
        memmove(first + count, after, later * sizeof *first);
    memcpy(first, pieces, count * sizeof *first);
    storage.used = (size_t)((uint8_t *)(first + count + later) - storage.base);
}

/* Translations of code of the kind `kept` are still right, and stay. */
static void drop_translations(uintptr_t start, uintptr_t end, enum code_kind kept)
{
    for (const struct range *range = first_ending_after(start);
         range < ranges_end() && range->start < end; range++)
        if (code_is_readable(kind_of(range)) && kind_of(range) != kept)
            cache_drop_range(range->start > start ? range->start : start,
                             range->end < end ? range->end : end);
}

static uintptr_t end_of_pages(uintptr_t start, size_t size)
{
    return start + round_up(size, memory_page_size);
}

static void store_mapping(const struct mapping *mapping, void *unused)
{
    (void)unused;
    const struct range range = {mapping->start, mapping->end, mapping->protection, mapping->shared};
    if (range.shared || range.protection & PROT_WRITE)
        constants_withdraw(range.start, range.end);
    drop_translations(range.start, range.end, kind_of(&range));
    store(range);
}

/* The list must show the protections that the program has set. */
bool code_map_reload(void)
{
    write_protection_lift(0, UINTPTR_MAX);
    return mappings_visit(store_mapping, NULL);
}

void code_map_replace(uintptr_t start, size_t size, struct code_access access)
{
    const uintptr_t end = end_of_pages(start, size);
    if (end <= start)
        return;
    drop_translations(start, end, CODE_NONE);
    constants_withdraw(start, end);
    pages_forget(start, end);
    store((struct range){start, end, access.protection, access.shared});
}

void code_map_protect(uintptr_t start, size_t size, int32_t protection)
{
    if (protection & PROT_WRITE || !(protection & PROT_READ))
        constants_withdraw(start, end_of_pages(start, size));
    for (const uintptr_t end = end_of_pages(start, size); start < end;) {
        const struct range *const next = first_ending_after(start);
        struct range piece = {start, end, protection, false};
        if (next < ranges_end() && next->start < end) {
            const bool inside = next->start <= start;
            piece.shared = inside && next->shared;
            piece.end = !inside ? next->start : next->end < end ? next->end : end;
        }
        drop_translations(piece.start, piece.end, kind_of(&piece));
        store(piece);
        start = piece.end;
    }
}

void code_map_drop_all_kinds(uintptr_t start, size_t size)
{
    drop_translations(start, end_of_pages(start, size), CODE_NONE);
}

void code_map_discard_contents(uintptr_t start, size_t size)
{
    write_protection_lift(start, start + size);
    constants_withdraw(start, end_of_pages(start, size));
    drop_translations(start, end_of_pages(start, size), CODE_CHANGEABLE);
}

struct code_access code_map_access(uintptr_t address)
{
    const struct range *const range = range_at(address);
    return range ? (struct code_access){range->protection, range->shared} : (struct code_access){0};
}

bool code_map_overlaps(uintptr_t start, size_t size)
{
    const struct range *const range = first_ending_after(start);
    return size && range < ranges_end() && range->start < start + size;
}

static bool is_private_and_read_only(const struct range *range)
{
    return range && !range->shared && (range->protection & (PROT_READ | PROT_WRITE)) == PROT_READ;
}

/* Such a range is mostly part of a file, of which a program needs page after page. */
static bool is_constant_at(const struct range *range, uintptr_t address)
{
    return is_private_and_read_only(range) &&
           (pages_are_at_hand(address) || pages_find_resident(address, range->start, range->end) ||
            pages_are_resident(address));
}

bool code_map_is_constant(uintptr_t address)
{
    return is_constant_at(range_at(address), address);
}

bool code_map_read_constant(uintptr_t address, uintptr_t user, uint64_t *value)
{
    if (address % sizeof *value || !code_map_is_constant(address) ||
        !constants_rely_on(address, user))
        return false;
    keys_read(value, address, sizeof *value);
    return true;
}

void code_map_visit(void (*visit)(struct address_range extent, void *argument), void *argument)
{
    for (const struct range *range = (const struct range *)storage.base; range < ranges_end();
         range++)
        if (range->protection & PROT_EXEC)
            visit((struct address_range){range->start, range->end}, argument);
}

struct address_range code_map_constant_code(uintptr_t address)
{
    const struct range *const range = range_at(address);
    return is_private_and_read_only(range) && range->protection & PROT_EXEC
               ? (struct address_range){range->start, range->end}
               : (struct address_range){0};
}

struct address_range code_map_private_writable_code(uintptr_t address)
{
    const struct range *const range = range_at(address);
    return kind_of(range) == CODE_CHANGEABLE && !range->shared
               ? (struct address_range){range->start, range->end}
               : (struct address_range){0};
}

/* Without the kernel's list, whatever can be read is taken for code that may change. */
static enum code_kind discover(uintptr_t address)
{
    if (pages_are_changing(address))
        return CODE_AWAY;
    const uintptr_t page = address & -memory_page_size;
    if (kind_of(range_at(address)) == CODE_NONE && !code_map_reload()) {
        if (!pages_are_at_hand(address))
            return CODE_AWAY;
        store((struct range){page, page + memory_page_size, PROT_READ | PROT_WRITE | PROT_EXEC,
                             false});
    }
    const struct range *const range = range_at(address);
    const enum code_kind kind = kind_at(range, address);
    return !code_is_readable(kind) || pages_are_at_hand(address) || is_constant_at(range, address)
               ? kind
               : CODE_AWAY;
}

/* The next page is not brought in: the program may never get there. Stable code goes on into
 * changeable code only where its first instruction may do so. */
enum code_kind code_map_look_up(uintptr_t address, size_t *size)
{
    const enum code_kind kind = discover(address);
    const uintptr_t next_page = (address | (memory_page_size - 1)) + 1;
    if (!code_is_readable(kind) || address + *size <= next_page)
        return kind;
    const struct range *const next = range_at(next_page);
    const enum code_kind next_kind = kind_at(next, next_page);
    if (code_is_readable(next_kind) &&
        (kind == CODE_CHANGEABLE || next_kind == CODE_STABLE ||
         next_page - address < LONGEST_INSTRUCTION) &&
        (next->shared ? pages_are_at_hand(next_page)
                      : is_constant_at(next, next_page) || pages_are_resident(next_page)))
        return next_kind == CODE_CHANGEABLE ? CODE_CHANGEABLE : kind;
    *size = next_page - address;
    return kind;
}

#include "shim/record/profile/functions.h"

#include "shim/base/memory.h"
#include "shim/translate/translate.h"

#include <string.h>

/* .eh_frame_hdr, in the one form that linkers write. Its table is sorted by address. */
struct unwind_index {
    uint8_t version_and_encodings[4];
    int32_t unwind_data;
    uint32_t count;
    struct {
        int32_t start; /* both from the index */
        int32_t entry;
    } table[];
};

/* The head of a frame description entry whose addresses are 32 bits and relative to themselves. */
struct unwind_entry {
    uint32_t length;
    uint32_t common_entry;
    int32_t start;
    uint32_t size;
};

struct place {
    struct extent extent;
    bool is_stub;
};

static struct pair_map remembered; /* places in plugins; under definitions_lock */

void functions_restart(void)
{
    remembered = (struct pair_map){0};
}

static const struct unwind_index *index_of(const struct module *module)
{
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    return module->unwind_index && !memcmp(module->unwind_index, usual, sizeof usual)
               ? module->unwind_index
               : NULL;
}

static uintptr_t start_of(const struct unwind_index *index, size_t position)
{
    return (uintptr_t)index + (uintptr_t)index->table[position].start;
}

/* An entry in another encoding is taken to reach the next one. */
static uintptr_t end_of(const struct unwind_index *index, size_t position, uintptr_t next)
{
    const struct unwind_entry *const entry =
        (const struct unwind_entry *)((const uint8_t *)index + index->table[position].entry);
    const uintptr_t start = start_of(index, position);
    return (uintptr_t)&entry->start + (uintptr_t)entry->start == start && entry->size < next - start
               ? start + entry->size
               : next;
}

static struct extent find_extent(uintptr_t address)
{
    struct module *const module = module_at(address);
    if (!module)
        return (struct extent){0, UINTPTR_MAX, NULL, false};
    const struct unwind_index *const index = index_of(module);
    size_t low = 0;
    for (size_t high = index ? index->count : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (start_of(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const uintptr_t next = index && low < index->count ? start_of(index, low) : module->end;
    const uintptr_t end = low ? end_of(index, low - 1, next) : module->start;
    if (low && address < end)
        return (struct extent){start_of(index, low - 1), end - start_of(index, low - 1), module,
                               true};
    return (struct extent){end, (next > address ? next : address + 1) - end, module, false};
}

const struct extent *functions_extent_at(uintptr_t address)
{
    static struct extent last;
    if (!extent_holds(&last, address) || !last.module || last.module->unloaded) {
        lock_take(&definitions_lock);
        last = find_extent(address);
        lock_release(&definitions_lock);
    }
    return &last;
}

/* A stub is a jump through a slot, perhaps after endbr64 and with a bnd prefix. So is a function
 * that only tail-calls an import, but there the unwind entry ends with the jump. */
static bool is_stub(uintptr_t address, const struct extent *extent)
{
    enum { BOUND_PREFIX = 0xf2, JUMP_SIZE = 6, LONGEST_STUB = 11, STUB_ALIGNMENT = 8 };
    static const uint8_t landing_pad[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t jump[] = {0xff, 0x25};
    const uint8_t *code = (const uint8_t *)address;
    if (!extent->module || address % STUB_ALIGNMENT || !system_is_readable(address, LONGEST_STUB))
        return false;
    code += memcmp(code, landing_pad, sizeof landing_pad) ? 0 : sizeof landing_pad;
    code += *code == BOUND_PREFIX;
    return !memcmp(code, jump, sizeof jump) &&
           !(extent->is_function && extent->start + extent->size == (uintptr_t)code + JUMP_SIZE);
}

bool functions_is_stub(uintptr_t address)
{
    return is_stub(address, functions_extent_at(address));
}

void functions_remember(uintptr_t address)
{
    const struct extent *const extent = functions_extent_at(address);
    if (!extent->module || !extent->module->plugin)
        return;
    lock_take(&definitions_lock);
    struct pair_entry *const entry = pair_map_put(&remembered, pair_key(address), 0);
    if (entry && (entry->pointer || (entry->pointer = memory_keep(sizeof(struct place)))))
        *(struct place *)entry->pointer = (struct place){*extent, is_stub(address, extent)};
    lock_release(&definitions_lock);
}

static struct place find_place(uintptr_t address)
{
    lock_take(&definitions_lock);
    const struct place *const known = pair_map_find(&remembered, pair_key(address), 0);
    struct place place = known ? *known : (struct place){.extent = find_extent(address)};
    if (!known)
        place.is_stub = is_stub(address, &place.extent);
    lock_release(&definitions_lock);
    return place;
}

struct profiled_function *functions_find(struct functions *functions, uintptr_t target, bool called)
{
    struct profiled_function *function =
        pair_map_find(&functions->by_target, pair_key(target), called);
    if (function)
        return function;
    const struct place place = find_place(target);
    const uintptr_t entry =
        called || place.is_stub || !place.extent.is_function ? target : place.extent.start;
    struct pair_entry *const known =
        pair_map_put(&functions->by_entry, pair_key(entry), (uintptr_t)place.extent.module);
    if (known && !known->pointer && (known->pointer = memory_keep(sizeof *function)))
        *(struct profiled_function *)known->pointer =
            (struct profiled_function){entry, place.extent, .hidden = !translate_is_counted(target),
                                       .forwards = place.is_stub};
    function = known ? known->pointer : NULL;
    pair_map_set(&functions->by_target, pair_key(target), called, function);
    return function;
}

uint32_t function_frame(struct profiled_function *function)
{
    if (!trace_id_is_current(function->frame)) {
        lock_take(&definitions_lock);
        const uint32_t module = module_id(function->extent.module);
        function->frame =
            DEFINE_ID(TRACE_FRAME, NUMBER(module),
                      NUMBER(function->entry - (module ? function->extent.module->bias : 0)));
        lock_release(&definitions_lock);
    }
    return function->frame.number;
}

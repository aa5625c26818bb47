#include "shim/stack/stacks.h"

#include "shim/common/settings.h"
#include "shim/stack/quirks.h"

/* uthash's own memory goes with the stacks, so that all can be dropped at once. */
#define TABLE_ALLOCATE(size) area_take(&stacks->storage, size)
#include "shim/base/hash_table.h"
#include "shim/base/thread_base.h"

#include <sys/mman.h>

enum {
    SET_BITS = 11,
    WAYS = 4,
    FIRST_SET_COUNT = 64,
    FRAME_SLOT_BITS = SET_BITS + 2,
    FRAME_SLOTS_PER_SET = 1 << (FRAME_SLOT_BITS - SET_BITS),
    READABLE_SLOTS = 256,
    MOST_STACK_PAGES = 512,
    PAGE_SHIFT = 12, /* of the smallest page */
    /* When a thread's stacks outgrow this, they are forgotten and defined again as they recur. */
    STORAGE_CAPACITY = 256 << 20,
    /* Most threads need no more, and so no mapping of their own for it. */
    FIRST_STORAGE_SIZE = 64 << 10,
    /* Frames of the shim are walked but not kept, so a walk may be longer than its stack. */
    MOST_STEPS = TRACE_MAX_FRAMES + 32,
    MOST_CHECKS = 3 * MOST_STEPS + 1,
    MOST_RUNTIME_FRAMES = 32,
};

/* A load that a walk made. The offset is from its first stack pointer, and so is the value if it is
 * itself an address on the stack; the lowest bit of the offset says so. */
struct check {
    int64_t offset;
    uint64_t value;
};

enum { CHECK_IS_RELATIVE = 1 };

struct known_stack {
    UT_hash_handle hh;
    uint32_t id;
    uint16_t check_count;
    bool has_relative_loads;
    /* The first has the starting address, the second the starting frame pointer if that was used.
     */
    struct check checks[];
};

enum { CHECK_ADDRESS, CHECK_FRAME_POINTER, FIRST_LOAD };

struct way {
    uintptr_t tag;
    const struct known_stack *stack;
};

struct readable_run {
    uintptr_t first; /* page numbers */
    uintptr_t end;
};

/* The sets and the frames are caches, of which only a first part is in use. It doubles as walks are
 * made, so a thread or a forked child that makes few touches few pages. */
struct stack_tables {
    struct way sets[1 << SET_BITS][WAYS]; /* by starting place, the latest first */
    struct frame *frames[1 << FRAME_SLOT_BITS];
    struct readable_run readable[READABLE_SLOTS];
    uint32_t set_count;
    uint32_t walks; /* since it last doubled */
    uint64_t first_storage[FIRST_STORAGE_SIZE / sizeof(uint64_t)];
};

struct walk {
    struct stack_tables *tables;
    const struct stack_place *place;
    uintptr_t address;
    uintptr_t stack_pointer;
    /* The frame pointer is loaded only if a rule needs it: elsewhere it holds any value at all. */
    uintptr_t frame_pointer_slot;
    bool frame_pointer_checked;
    uintptr_t link_slot; /* 0 except just past a signal frame */
    bool strayed;        /* it has looked outside the stack that it started on */
    uint32_t check_count;
    struct check checks[MOST_CHECKS];
};

uintptr_t (*stacks_return_resolver)(uintptr_t return_address);

static uint64_t spread(uint64_t value, uint32_t bits)
{
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static struct frame *find_frame(struct stack_tables *tables, uintptr_t address)
{
    const size_t mask = (size_t)tables->set_count * FRAME_SLOTS_PER_SET - 1;
    struct frame **const slot = &tables->frames[spread(address, FRAME_SLOT_BITS) & mask];
    if (UNLIKELY(!*slot || (*slot)->address != address)) {
        lock_take(&definitions_lock);
        *slot = frame_at(address);
        lock_release(&definitions_lock);
    }
    return *slot;
}

/* Unwind information can be wrong, and a coroutine's stack can end in anything. Memory that runs on
 * unbroken from the stack pointer is taken for the stack and asked about once. Any other address is
 * asked about each time, and keeps the walk from being repeated blindly. */
static bool is_readable(struct walk *walk, uintptr_t address)
{
    const uintptr_t first = walk->place->stack_pointer >> PAGE_SHIFT;
    const uintptr_t page = address >> PAGE_SHIFT;
    struct readable_run *const run = &walk->tables->readable[first % READABLE_SLOTS];
    if (address % sizeof(uintptr_t))
        return false;
    if (run->first != first)
        *run = (struct readable_run){first, first};
    while (UNLIKELY(page >= run->end) && page - first < MOST_STACK_PAGES &&
           system_is_readable(run->end << PAGE_SHIFT, 1))
        run->end++;
    if (LIKELY(page >= first && page < run->end))
        return true;
    walk->strayed = true;
    return system_is_readable(address, sizeof(uintptr_t));
}

static bool load(struct walk *walk, uintptr_t address, bool relative, uintptr_t *value)
{
    if (!address || !is_readable(walk, address))
        return false;
    const uintptr_t origin = walk->place->stack_pointer;
    *value = *(const uintptr_t *)address;
    walk->checks[walk->check_count++] =
        (struct check){(int64_t)(address - origin) | (relative ? CHECK_IS_RELATIVE : 0),
                       *value - (relative ? origin : 0)};
    return true;
}

static bool load_frame_pointer(struct walk *walk, uintptr_t *value)
{
    if (!walk->frame_pointer_slot)
        return false;
    const bool first = walk->frame_pointer_slot == (uintptr_t)walk->place->frame_pointer;
    if (!first && !walk->frame_pointer_checked) {
        walk->frame_pointer_checked = load(walk, walk->frame_pointer_slot, true, value);
        return walk->frame_pointer_checked;
    }
    *value = *(const uintptr_t *)walk->frame_pointer_slot;
    if (first)
        walk->checks[CHECK_FRAME_POINTER] =
            (struct check){CHECK_IS_RELATIVE, *value - walk->place->stack_pointer};
    return true;
}

/* 0 if it cannot be had. */
static uintptr_t evaluate(struct walk *walk, struct rule_operand operand, uintptr_t loaded)
{
    uintptr_t base = operand.base == BASE_STACK_POINTER ? walk->stack_pointer : loaded;
    if (operand.base == BASE_NONE ||
        (operand.base == BASE_FRAME_POINTER && !load_frame_pointer(walk, &base)))
        return 0;
    return base + (uintptr_t)(intptr_t)operand.offset;
}

static bool step(struct walk *walk, const struct unwind_rule *rule)
{
    uintptr_t loaded = 0;
    uintptr_t return_address = 0;
    if (UNLIKELY(rule->loaded_from.base) &&
        !load(walk, evaluate(walk, rule->loaded_from, 0), true, &loaded))
        return false;
    const uintptr_t stack_pointer = evaluate(walk, rule->stack_pointer, loaded);
    const uintptr_t return_slot = rule->return_slot.base == BASE_UNCHANGED
                                      ? walk->link_slot
                                      : evaluate(walk, rule->return_slot, loaded);
    if (!stack_pointer || !load(walk, return_slot, false, &return_address))
        return false;
    walk->link_slot = evaluate(walk, rule->link_slot, loaded);
    if (rule->frame_pointer_slot.base != BASE_UNCHANGED) {
        walk->frame_pointer_slot = evaluate(walk, rule->frame_pointer_slot, loaded);
        walk->frame_pointer_checked = false;
    }
    walk->stack_pointer = stack_pointer;
    walk->address = stacks_original_return(quirks_strip_signature(return_address)) -
                    !rule_is_signal_frame(rule);
    return return_address != 0;
}

/* Entries that are left in the wrong place do no harm, since each is checked before use. */
static void extend_tables(struct stack_tables *tables, uint32_t set_count)
{
    const size_t first = tables->set_count;
    memset(tables->sets + first, 0, (set_count - first) * sizeof tables->sets[0]);
    memset(tables->frames + first * FRAME_SLOTS_PER_SET, 0,
           (set_count - first) * FRAME_SLOTS_PER_SET * sizeof(uintptr_t));
    tables->set_count = set_count;
    tables->walks = 0;
}

static void start_walk(struct walk *walk, struct stack_tables *tables,
                       const struct stack_place *place)
{
    if (tables->set_count < ARRAY_LENGTH(tables->sets) && ++tables->walks > tables->set_count)
        extend_tables(tables, 2 * tables->set_count);
    walk->tables = tables;
    walk->place = place;
    walk->address = stacks_original_return(place->address + 1) - 1;
    walk->stack_pointer = place->stack_pointer;
    walk->frame_pointer_slot = (uintptr_t)place->frame_pointer;
    walk->link_slot = 0;
    walk->frame_pointer_checked = walk->strayed = false;
    walk->checks[CHECK_ADDRESS] = (struct check){0, place->address};
    walk->checks[CHECK_FRAME_POINTER] = (struct check){0};
    walk->check_count = FIRST_LOAD;
}

/* Fills `frames` from the innermost and returns how many. */
static size_t walk_stack(struct walk *walk, struct stack_tables *tables,
                         const struct stack_place *place, struct frame **frames, size_t depth)
{
    start_walk(walk, tables, place);
    size_t count = 0;
    for (size_t steps = 1; steps < MOST_STEPS; steps++) {
        struct frame *const frame = find_frame(tables, walk->address);
        if (!frame)
            break;
        if (!frame->module || !frame->module->is_shim)
            frames[count++] = frame;
        if (count == depth || !step(walk, &frame->rule))
            break;
    }
    return count;
}

/* The loads come in the walk's order, so each is one that a walk would also have made. */
static ALWAYS_INLINE bool matches(const struct known_stack *stack, const struct stack_place *place)
{
    const uintptr_t origin = place->stack_pointer;
    const struct check *check = &stack->checks[CHECK_FRAME_POINTER];
    if (stack->checks[CHECK_ADDRESS].value != place->address ||
        (check->offset && *place->frame_pointer - origin != check->value))
        return false;
    const struct check *const end = stack->checks + stack->check_count;
    if (LIKELY(!stack->has_relative_loads)) {
#pragma GCC unroll 4
        for (check++; check != end; check++)
            if (UNLIKELY(*(const uintptr_t *)(origin + (uintptr_t)check->offset) != check->value))
                return false;
        return true;
    }
    for (check++; check != end; check++) {
        const uintptr_t relative = (uintptr_t)check->offset & CHECK_IS_RELATIVE;
        const uintptr_t word = *(const uintptr_t *)(origin + (uintptr_t)check->offset - relative);
        if (word - (origin & -relative) != check->value)
            return false;
    }
    return true;
}

static void forget_stacks(struct stacks *stacks)
{
    stacks->tables->set_count = 0;
    extend_tables(stacks->tables, FIRST_SET_COUNT);
    stacks->known = NULL;
    stacks->storage.used = 0;
}

COLD static bool refresh(struct stacks *stacks)
{
    const uint32_t generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    if (!stacks->tables) {
        if (!(stacks->tables = memory_map_sparse(sizeof *stacks->tables, 0)))
            return false;
        stacks->storage = (struct area){.base = (uint8_t *)stacks->tables->first_storage,
                                        .capacity = FIRST_STORAGE_SIZE,
                                        .mapped = FIRST_STORAGE_SIZE};
    }
    forget_stacks(stacks);
    stacks->modules_generation = generation;
    stacks->file = definitions_file;
    return true;
}

static inline bool is_current(const struct stacks *stacks)
{
    return stacks->file == definitions_file &&
           stacks->modules_generation == __atomic_load_n(&modules_generation, __ATOMIC_RELAXED);
}

static bool is_ready(struct stacks *stacks)
{
    return LIKELY(is_current(stacks)) || refresh(stacks);
}

static uint32_t define_stack(struct frame *const *frames, size_t count)
{
    struct field fields[1 + TRACE_MAX_FRAMES];
    fields[0] = NUMBER(count);
    lock_take(&definitions_lock);
    for (size_t i = 0; i < count; i++)
        fields[1 + i] = NUMBER(frame_id(frames[i]));
    const struct trace_id id = definitions_next_id(
        TRACE_STACK, stream_write_fields(&definitions, TRACE_STACK, fields, 1 + count));
    lock_release(&definitions_lock);
    return id.number;
}

static const struct known_stack *learn(struct stacks *stacks, const struct stack_place *place,
                                       bool *strayed)
{
    struct walk walk;
    struct frame *frames[TRACE_MAX_FRAMES];
    const size_t count = walk_stack(&walk, stacks->tables, place, frames, settings.stack_depth);
    const uint32_t size = walk.check_count * (uint32_t)sizeof(struct check);
    *strayed = walk.strayed;
    uint32_t hash = 0;
    struct known_stack *stack = NULL;
    HASH_VALUE(walk.checks, size, hash);
    HASH_FIND_BYHASHVALUE(hh, stacks->known, walk.checks, size, hash, stack);
    if (stack)
        return stack;
    /* The other half is for uthash, whose buckets take less than the stacks do. */
    if (stacks->storage.capacity == FIRST_STORAGE_SIZE &&
        stacks->storage.used + sizeof *stack + size > FIRST_STORAGE_SIZE / 2)
        area_open(&stacks->storage, STORAGE_CAPACITY, PROT_READ | PROT_WRITE);
    if (!area_has_room(&stacks->storage, sizeof *stack + size))
        forget_stacks(stacks);
    if (!(stack = area_take(&stacks->storage, sizeof *stack + size)))
        return NULL;
    stack->id = define_stack(frames, count);
    stack->check_count = (uint16_t)walk.check_count;
    stack->has_relative_loads = false;
    for (uint32_t index = FIRST_LOAD; index < walk.check_count; index++)
        stack->has_relative_loads |= walk.checks[index].offset & CHECK_IS_RELATIVE;
    memcpy(stack->checks, walk.checks, size);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, stacks->known, stack->checks, size, hash, stack);
    return stack;
}

static inline struct way *set_for(struct stack_tables *tables, const struct stack_place *place)
{
    return tables->sets[spread(place->address + (place->stack_pointer << 20), SET_BITS) &
                        (tables->set_count - 1)];
}

static inline uint32_t put_first(struct way *set, size_t way, struct way entry)
{
    for (; way; way--)
        set[way] = set[way - 1];
    set[0] = entry;
    return entry.stack->id;
}

NOT_INLINED static uint32_t capture_anew(struct stacks *stacks, const struct stack_place *place)
{
    bool strayed = false;
    const struct known_stack *const stack =
        settings.stack_depth && is_ready(stacks) ? learn(stacks, place, &strayed) : NULL;
    if (!stack || strayed)
        return stack ? stack->id : 0;
    return put_first(set_for(stacks->tables, place), WAYS - 1,
                     (struct way){place->stack_pointer, stack});
}

/* It calls nothing before its end, and so needs no frame. */
uint32_t stacks_capture(struct stacks *stacks, const struct stack_place *place)
{
    if (LIKELY(is_current(stacks))) {
        struct way *const set = set_for(stacks->tables, place);
        for (size_t way = 0; way < WAYS; way++)
            if (set[way].tag == place->stack_pointer && matches(set[way].stack, place))
                return LIKELY(!way) ? set->stack->id : put_first(set, way, set[way]);
    }
    return capture_anew(stacks, place);
}

const struct frame *stacks_find_client(struct stacks *stacks, const struct stack_place *place)
{
    struct walk walk;
    struct frame *frames[MOST_RUNTIME_FRAMES];
    const size_t count = is_ready(stacks)
                             ? walk_stack(&walk, stacks->tables, place, frames, MOST_RUNTIME_FRAMES)
                             : 0;
    for (size_t i = 0; i < count; i++)
        if (!frames[i]->module || !frames[i]->module->runtime || i + 1 == count)
            return frames[i];
    return NULL;
}

bool stacks_lead_to_hook(struct stacks *stacks, const struct stack_place *place,
                         uintptr_t stack_pointer)
{
    struct walk walk;
    if (!is_ready(stacks))
        return false;
    start_walk(&walk, stacks->tables, place);
    for (size_t steps = 1; walk.stack_pointer < stack_pointer; steps++) {
        const struct frame *const frame = find_frame(stacks->tables, walk.address);
        if (!frame || steps == MOST_STEPS || rule_is_signal_frame(&frame->rule))
            return false;
        if (!step(&walk, &frame->rule))
            return true;
    }
    return walk.stack_pointer == stack_pointer && address_is_in_shim(walk.address);
}

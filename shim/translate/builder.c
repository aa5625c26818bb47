#include "shim/translate/builder.h"

#include "shim/base/system.h"

enum { FUNCTION_ALIGNMENT = 16 };

static void close_last_point(struct builder *builder)
{
    if (builder->last_point)
        builder->last_point->length =
            (uint32_t)(builder->code - builder->last_point_code) & POINT_MOST_BYTES;
}

void builder_mark(struct builder *builder)
{
    close_last_point(builder);
    builder->last_point = (struct point *)(cache.points.base + cache.points.used);
    builder->last_point_code = builder->code;
    *builder->last_point = builder->state;
    cache.points.used += sizeof(struct point);
    builder->fragment->point_count++;
    builder->state.entry = false;
}

void builder_mark_repair(struct builder *builder, enum repair repair)
{
    builder->state.repair = repair & 7U;
    builder_mark(builder);
}

void builder_enter(struct builder *builder, enum entry_kind kind)
{
    builder->state.entry = true;
    builder_mark_repair(builder, (enum repair)kind);
    if (kind != ENTRY_PLAIN)
        emit_store_on_stack(&builder->code, R10, kind == ENTRY_CALL ? 0 : -8);
    builder->state.repair = REPAIR_NONE;
}

uint32_t builder_add_exit(struct builder *builder, enum exit_kind kind, uintptr_t target)
{
    struct fragment_exit *const added = area_take(&cache.exits, sizeof *added);
    *added = (struct fragment_exit){
        .target = target,
        .site = (uint32_t)(builder->code - cache.code.base),
        .fragment = (uint32_t)(builder->fragment - cache_fragment(0)),
        .kind = (uint8_t)kind,
    };
    builder->fragment->exit_count++;
    return (uint32_t)(added - cache_exit(0));
}

void builder_spill(struct builder *builder, enum machine_register name)
{
    emit_store_in_thread(&builder->code, name, THREAD_REGISTER(name));
    builder->state.spilled = name & 7U;
    builder_mark(builder);
}

void builder_restore(struct builder *builder)
{
    const enum machine_register name = builder->state.spilled;
    emit_load_from_thread(&builder->code, name, THREAD_REGISTER(name));
    builder->state.spilled = 0;
}

/* While r10 is free the count waits there, which keeps it off the path through memory. */
void builder_lend(struct builder *builder, uint32_t registers)
{
    const bool r10 = registers & 1U << R10;
    const bool r11 = registers & 1U << R11;
    if (r11) {
        if (r10)
            emit_store_in_thread(&builder->code, R11, THREAD_COUNT);
        else
            emit_move(&builder->code, R10, R11);
        builder->state.count_place = r10 ? COUNT_IN_MEMORY : COUNT_IN_R10;
        builder_mark(builder);
        emit_load_from_thread(&builder->code, R11, THREAD_REGISTER(R11));
    }
    if (r10)
        emit_load_from_thread(&builder->code, R10, THREAD_REGISTER(R10));
    builder->state.r10_live = r10;
    builder->state.r11_live = r11;
    builder_mark(builder);
}

void builder_take_back(struct builder *builder, uint32_t written)
{
    builder_mark(builder);
    for (enum machine_register name = R10; name <= R11; name++)
        if (written & 1U << name)
            emit_store_in_thread(&builder->code, name, THREAD_REGISTER(name));
    if (builder->state.count_place == COUNT_IN_MEMORY)
        emit_load_from_thread(&builder->code, R11, THREAD_COUNT);
    if (builder->state.count_place == COUNT_IN_R10)
        emit_move(&builder->code, R11, R10);
    builder->state.count_place = COUNT_IN_R11;
    builder->state.r10_live = builder->state.r11_live = false;
}

static bool is_lending(const struct builder *builder)
{
    return builder->state.r10_live || builder->state.r11_live;
}

/* One cache serves every module, so a RIP-relative operand is out of reach and gets its address
 * from a constant. This may leave a register spilled, to be restored once the step is marked done.
 */
void builder_copy(struct builder *builder, const struct instruction *instruction, uintptr_t address)
{
    const struct shape *const shape = &instruction->shape;
    uint8_t **const code = &builder->code;
    if (LIKELY(!shape->rip_relative && !shape->uses_gs)) {
        /* Whole words are quicker, and both buffers have room to spare. */
        __builtin_memcpy(*code, instruction->bytes, LONGEST_INSTRUCTION + 1);
        *code += shape->length;
    } else if (shape->uses_gs) {
        builder_spill(builder, operand_spare_register(shape));
        operand_emit_without_gs(code, instruction, builder->state.spilled);
    } else if (shape->loads_address) {
        emit_load_constant(code, operand_register(instruction), address);
    } else if (!operand_emit_at_address(code, instruction, address)) {
        enum machine_register base = R10;
        if (is_lending(builder) || shape->high_byte) {
            base = operand_spare_register(shape);
            builder_spill(builder, base);
        }
        emit_load_constant(code, base, address);
        operand_emit_at_register(code, instruction, base);
    }
}

/* Compares in the widest aligned pieces, because the program may have set the alignment-check flag.
 */
static void emit_change_check(struct builder *builder, size_t start, size_t end)
{
    uint8_t **const code = &builder->code;
    builder_spill(builder, RCX);
    const uint8_t *const stub =
        cache_write_stub(builder_add_exit(builder, EXIT_CHANGED, builder->plan->start + start));
    for (size_t at = start, width = 0; at < end; at += width) {
        width = sizeof(uint64_t);
        while (width > end - at || (builder->plan->start + at) % width)
            width /= 2;
        uint64_t expected = 0;
        __builtin_memcpy(&expected, builder->plan->bytes + at, width);
        emit_load_constant(code, R10, builder->plan->start + at);
        emit_load_at_r10(code, width);
        emit_load_constant(code, R10, -expected);
        emit_add(code, RCX, R10);
        uint8_t *const same = emit_skip_if_rcx_is_zero(code);
        emit_jump(code, stub);
        emit_land(code, same);
        builder_mark(builder);
    }
    builder_restore(builder);
    builder_mark(builder);
}

static bool is_copied(const struct shape *shape)
{
    return shape->kind <= INSTRUCTION_ENDS_BLOCK || shape->kind == INSTRUCTION_HALT;
}

static bool is_counted(const struct plan *plan, const struct step *step)
{
    return plan->counted && step->shape.kind < INSTRUCTION_SYSTEM_CALL;
}

static void set_place(struct builder *builder, size_t offset, uint32_t ahead)
{
    builder->state.offset = offset & FRAGMENT_MOST_BYTES;
    builder->state.ahead = ahead & POINT_MOST_AHEAD;
}

/* When the fragment's last jump lands in the middle of a block, the rest of that block is added
 * here in advance, which saves a stop on the way. */
static uint32_t join(struct builder *builder, uintptr_t target, uint32_t own_count)
{
    const struct plan *const plan = builder->plan;
    if (plan->step_count && target - plan->start < plan->size)
        return 0;
    const struct entry entry = cache_find(target, ENTRY_PLAIN);
    if (!entry.code || entry.ahead + own_count > POINT_MOST_AHEAD)
        return 0;
    builder->joined = entry;
    return entry.ahead;
}

/* The first and last steps of a block that name a borrowed register. */
struct loan {
    const struct step *first;
    const struct step *last;
    uint32_t used;
    uint32_t written;
};

static struct loan find_loan(const struct step *step, const struct step *end)
{
    struct loan loan = {0};
    for (; step < end; step++) {
        if (!(step->shape.used & BORROWED_REGISTERS) || !is_copied(&step->shape))
            continue;
        loan.first = loan.first ? loan.first : step;
        loan.last = step;
        loan.used |= step->shape.used;
        loan.written |= step->shape.written;
    }
    return loan;
}

static void emit_step(struct builder *builder, const struct step *step, const struct loan *loan)
{
    const struct plan *const plan = builder->plan;
    builder->state.entry = !plan->changeable && !is_lending(builder);
    builder_mark(builder);
    if (!is_copied(&step->shape)) {
        branches_emit(builder, step);
        return;
    }
    if (step == loan->first)
        builder_lend(builder, loan->used);
    const struct instruction instruction = {step->shape, plan->bytes + step->offset};
    if (step->shape.kind != INSTRUCTION_NOTHING)
        builder_copy(builder, &instruction,
                     step->shape.rip_relative
                         ? decode_operand_address(&step->shape, instruction.bytes,
                                                  plan->start + step->offset)
                         : 0);
    set_place(builder, step->offset + (size_t)step->shape.length,
              builder->state.ahead - (uint32_t)plan->counted);
    if (builder->state.spilled) {
        builder_mark(builder);
        builder_restore(builder);
    }
    if (step == loan->last)
        builder_take_back(builder, loan->written);
}

static bool falls_through(const struct step *last)
{
    return last->shape.kind < INSTRUCTION_JUMP || last->shape.kind == INSTRUCTION_HALT;
}

static void emit_count(struct builder *builder, uint32_t count)
{
    if (count)
        emit_add_constant(&builder->code, R11, (int32_t)count);
    builder->state.ahead = count & POINT_MOST_AHEAD;
}

static void emit_block(struct builder *builder, const struct step *first, const struct step *end)
{
    const struct plan *const plan = builder->plan;
    const struct step *const last = end - 1;
    uint32_t count =
        (plan->counted ? (uint32_t)(last - first) : 0) + is_counted(plan, last) + last->skipped;
    if (last->shape.kind == INSTRUCTION_JUMP)
        count += join(builder, last->target, count);
    else if (end == plan->steps + plan->step_count && last->shape.kind <= INSTRUCTION_NOTHING)
        count += join(builder, plan->continuation, count);
    set_place(builder, first->offset, 0);
    builder_enter(builder, ENTRY_PLAIN);
    if (plan->changeable)
        emit_change_check(builder, first->offset, last->offset + (size_t)last->shape.length);
    emit_count(builder, count);
    const struct loan loan = find_loan(first, end);
    for (const struct step *step = first; step < end; step++)
        emit_step(builder, step, &loan);
}

static void emit_continuation(struct builder *builder)
{
    const struct plan *const plan = builder->plan;
    if (!plan->step_count) {
        const uint32_t surplus = join(builder, plan->continuation, 0);
        /* A fragment that only adds the prologue of a call or return is no plain entry, lest
         * later branches take the detour. */
        builder->state.entry = !builder->last_point;
        builder_mark(builder);
        emit_count(builder, surplus);
    } else if (!builder->joined.code) {
        /* The last block may end in a branch, which does not count for this way out. */
        set_place(builder, plan->size, 0);
        builder_mark(builder);
        emit_count(builder, join(builder, plan->continuation, 0));
    }
    builder_mark(builder);
    emit_open_jump(&builder->code);
    builder_add_exit(builder, EXIT_BRANCH, plan->continuation);
}

static void emit_fragment(struct builder *builder, enum entry_kind kind)
{
    const struct plan *const plan = builder->plan;
    const struct step *const end = plan->steps + plan->step_count;
    if (kind != ENTRY_PLAIN)
        builder_enter(builder, kind);
    if (plan->start == translate_client->gate) {
        builder_enter(builder, ENTRY_PLAIN);
        emit_jump_through_thread(&builder->code, THREAD_SERVE_ROUTINE);
        return;
    }
    for (const struct step *first = plan->steps; first < end;) {
        const struct step *next = first + 1;
        while (next < end && !next->starts_block)
            next++;
        emit_block(builder, first, next);
        first = next;
    }
    if (!plan->step_count || falls_through(end - 1))
        emit_continuation(builder);
    branches_emit_open_calls(builder);
}

static void link_exits(const struct builder *builder)
{
    const struct fragment *const fragment = builder->fragment;
    const uint32_t end = fragment->first_exit + fragment->exit_count;
    for (uint32_t number = fragment->first_exit; number < end; number++) {
        struct fragment_exit *const branch = cache_exit(number);
        if (branch->kind > EXIT_CALL)
            continue;
        struct entry entry = builder->joined;
        if (number + 1 == end && entry.code)
            branch->surplus = (uint8_t)entry.ahead;
        else
            entry =
                cache_find(branch->target, branch->kind == EXIT_CALL ? ENTRY_CALL : ENTRY_PLAIN);
        if (entry.code && entry.ahead == branch->surplus)
            cache_link(number, entry);
        else
            cache_unlink(number);
    }
}

struct fragment *builder_build(const struct plan *plan, enum entry_kind kind)
{
    if (kind == ENTRY_CALL && plan->step_count)
        cache.code.used = round_up(cache.code.used, FUNCTION_ALIGNMENT);
    struct fragment *const fragment =
        (struct fragment *)(cache.fragments.base + cache.fragments.used);
    *fragment = (struct fragment){
        .start = plan->start,
        .code = (uint32_t)cache.code.used,
        .first_point = (uint32_t)(cache.points.used / sizeof(struct point)),
        .first_exit = (uint32_t)(cache.exits.used / sizeof(struct fragment_exit)),
        .size = (uint16_t)plan->size,
        .counted = plan->counted,
    };
    struct builder builder;
    builder.plan = plan;
    builder.fragment = fragment;
    builder.code = cache.code.base + cache.code.used;
    builder.state = (struct point){0};
    builder.last_point = NULL;
    builder.joined = (struct entry){0};
    builder.open_call_count = 0;
    emit_fragment(&builder, kind);
    close_last_point(&builder);
    cache.code.used = (size_t)(builder.code - cache.code.base);
    cache_add(fragment);
    link_exits(&builder);
    return fragment;
}

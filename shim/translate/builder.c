#include "shim/translate/builder.h"

#include "shim/common/system.h"
#include "shim/translate/counting.h"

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
        .ahead = (int8_t)(kind == EXIT_CALL ? 0 : builder->state.ahead),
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
    if (r10)
        emit_load_from_thread(&builder->code, R10, THREAD_REGISTER(R10));
    if (r11) {
        if (r10)
            emit_store_in_thread(&builder->code, R11, THREAD_COUNT);
        else
            emit_move(&builder->code, R10, R11);
        emit_load_from_thread(&builder->code, R11, THREAD_REGISTER(R11));
    }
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
    if (builder->state.r11_live && builder->state.r10_live)
        emit_load_from_thread(&builder->code, R11, THREAD_COUNT);
    else if (builder->state.r11_live)
        emit_move(&builder->code, R11, R10);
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

static bool is_copied(const struct shape *shape)
{
    return shape->kind <= INSTRUCTION_POP_FLAGS || shape->kind == INSTRUCTION_HALT;
}

void builder_advance(struct builder *builder, const struct step *step)
{
    builder->state.offset = (uint32_t)(step->offset + step->shape.length) & FRAGMENT_MOST_BYTES;
    builder->state.ahead = (int8_t)(builder->state.ahead - builder->plan->counted);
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
    builder_advance(builder, step);
    if (builder->state.spilled) {
        builder_mark(builder);
        builder_restore(builder);
    }
    if (step == loan->last)
        builder_take_back(builder, loan->written);
    if (step->shape.kind == INSTRUCTION_POP_FLAGS) {
        builder_mark(builder);
        emit_nothing(&builder->code); /* to take the trap flag's first step; see signals.c */
    }
}

static bool falls_through(const struct step *last)
{
    return last->shape.kind < INSTRUCTION_JUMP || last->shape.kind == INSTRUCTION_HALT;
}

static void emit_block(struct builder *builder, const struct step *first, const struct step *end)
{
    const struct plan *const plan = builder->plan;
    const struct step *const last = end - 1;
    counting_meet_branches(builder, first);
    builder_enter(builder, ENTRY_PLAIN);
    if (plan->changeable)
        changes_emit_check(builder, first->offset, last->offset + (size_t)last->shape.length);
    counting_start_block(builder, first, last);
    const struct loan loan = find_loan(first, end);
    for (const struct step *step = first; step < end; step++)
        emit_step(builder, step, &loan);
}

/* A fragment that only adds the prologue of a call or return is no plain entry, lest later branches
 * take the detour. */
static void emit_continuation(struct builder *builder)
{
    builder->state.entry = !builder->last_point;
    builder_mark(builder);
    counting_end_fragment(builder);
    emit_open_jump(&builder->code);
    builder_add_exit(builder, EXIT_BRANCH, builder->plan->continuation);
}

static void emit_fragment(struct builder *builder, enum entry_kind kind)
{
    const struct plan *const plan = builder->plan;
    const struct step *const end = plan->steps + plan->step_count;
    if (kind != ENTRY_PLAIN)
        builder_enter(builder, kind);
    if (plan->start == translate_client->gate) {
        builder_enter(builder, ENTRY_PLAIN);
        counting_set(builder, 0);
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

static void link_exits(const struct fragment *fragment)
{
    const uint32_t end = fragment->first_exit + fragment->exit_count;
    for (uint32_t number = fragment->first_exit; number < end; number++) {
        const struct fragment_exit *const branch = cache_exit(number);
        if (branch->kind > EXIT_CALL)
            continue;
        const struct entry entry = cache_find(
            branch->target, branch->kind == EXIT_CALL ? ENTRY_CALL : ENTRY_PLAIN, branch->ahead);
        if (entry.code)
            cache_link(number, entry);
        else
            cache_unlink(number);
    }
}

struct fragment *builder_build(const struct plan *plan, enum entry_kind kind, int8_t ahead)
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
    builder.state = (struct point){.ahead = ahead};
    builder.last_point = NULL;
    builder.open_call_count = 0;
    emit_fragment(&builder, kind);
    close_last_point(&builder);
    cache.code.used = (size_t)(builder.code - cache.code.base);
    cache_add(fragment);
    link_exits(fragment);
    return fragment;
}

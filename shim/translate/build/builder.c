#include "shim/translate/build/builder.h"

#include "shim/base/assert.h"
#include "shim/common/system.h"
#include "shim/translate/layout.h"

void builder_close_point(struct builder *builder)
{
    if (!builder->last_point)
        return;
    ASSERT(builder->code - builder->last_point_code <= UINT8_MAX);
    builder->last_point->length = (uint8_t)(builder->code - builder->last_point_code);
}

/* A point that covers no code says something only as an entry, or of the code before it. */
static bool replaces(const struct point *point, const struct point *empty)
{
    return !empty->follows_counter &&
           (!empty->entry || (point->entry && point->offset == empty->offset &&
                              point->ahead == empty->ahead && point->repair == empty->repair));
}

/* A byte at a time: a wider load would have to wait until the stores to its fields had retired. */
static void copy_point(struct point *to, const struct point *from)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof *to; i++)
        ((uint8_t *)to)[i] = ((const volatile uint8_t *)from)[i];
}

void builder_mark(struct builder *builder)
{
    ASSERT(!builder->state.entry || (!builder->state.spilled && !builder_is_swapped_in(builder)));
    if (!builder->last_point || builder->code != builder->last_point_code ||
        !replaces(&builder->state, builder->last_point)) {
        builder_close_point(builder);
        builder->last_point = (struct point *)(cache.points.base + cache.points.used);
        builder->last_point_code = builder->code;
        cache.points.used += sizeof(struct point);
    }
    copy_point(builder->last_point, &builder->state);
    builder->state.entry = builder->state.follows_counter = false;
}

const struct step *builder_copy_verbatim(struct builder *builder, const struct step *step,
                                         const struct step *end)
{
    const uint8_t *const bytes = builder->plan->bytes;
    const bool counted = builder->plan->counted;
    struct point *point = builder->last_point;
    uint8_t *code = builder->code;
    int8_t ahead = builder->state.ahead;
    builder->state.entry = builder_may_enter(builder);
    builder->state.stopped = false;
    for (;;) {
        /* Whole words are quicker, and both buffers have room to spare. */
        __builtin_memcpy(code, bytes + step->offset, LONGEST_INSTRUCTION + 1);
        if (step + 1 == end || !step[1].verbatim)
            break;
        point->length = step->shape.length;
        code += step++->shape.length;
        ahead = (int8_t)(ahead - counted);
        copy_point(++point, &builder->state);
        point->offset = step->offset;
        point->ahead = ahead;
    }
    cache.points.used = (size_t)((uint8_t *)(point + 1) - cache.points.base);
    builder->last_point = point;
    builder->last_point_code = code;
    builder->code = code + step->shape.length;
    builder->state.ahead = ahead;
    builder->state.entry = false;
    builder_advance(builder, step);
    return step + 1;
}

void builder_mark_repair(struct builder *builder, enum repair repair)
{
    builder->state.repair = repair;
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
    ASSERT(added);
    *added = (struct fragment_exit){
        .target = target,
        .site = (uint32_t)(builder->code - cache.code.base),
        .fragment = cache_number_of(builder->fragment),
        .kind = (uint8_t)kind,
        .ahead = (int8_t)(kind == EXIT_CALL ? 0 : builder->state.ahead),
    };
    builder->fragment->exit_count++;
    return (uint32_t)(added - cache_exit(0));
}

static bool leads_forward(const struct builder *builder, const struct step *step)
{
    return step && step->target_step != NO_STEP && step->target_step > step - builder->plan->steps;
}

struct entry builder_find(struct builder *builder, const struct step *step, uintptr_t target)
{
    if (step && step->target_step != NO_STEP) {
        const struct label *const label = &builder->labels[step->target_step];
        return (struct entry){label->code, builder->fragment, label->ahead, NULL};
    }
    if (builder->sought != target)
        builder->found = cache_find_instruction(target);
    builder->sought = target;
    return builder->found;
}

static void link_or_stub(uint32_t exit_number, struct entry entry)
{
    if (entry.code)
        cache_link(exit_number, entry);
    else
        cache_unlink(exit_number);
}

/* A branch forward within the fragment needs no exit: a thread that takes it leaves no later than
 * one that does not. */
void builder_add_branch(struct builder *builder, const struct step *step, uintptr_t target)
{
    const int8_t ahead = builder->state.ahead;
    struct entry entry = builder_find(builder, step, target);
    if (leads_forward(builder, step) && (!entry.code || entry.ahead == ahead)) {
        emit_retarget(builder->code, entry.code ? entry.code : builder->code);
        builder->labels[step->target_step] = (struct label){builder->code, ahead};
        return;
    }
    if (entry.code && entry.ahead != ahead)
        entry = cache_find(target, ENTRY_PLAIN, ahead);
    link_or_stub(builder_add_exit(builder, EXIT_BRANCH, target), entry);
}

void builder_add_call(struct builder *builder, uintptr_t target)
{
    link_or_stub(builder_add_exit(builder, EXIT_CALL, target), cache_find(target, ENTRY_CALL, 0));
}

void builder_land(struct builder *builder, const struct step *first)
{
    struct label *const label = &builder->labels[first - builder->plan->steps];
    ASSERT(!label->code || label->ahead == builder->state.ahead);
    for (uint8_t *end = label->code, *earlier = NULL; end; end = earlier == end ? NULL : earlier) {
        earlier = emit_target_of(end);
        emit_retarget(end, builder->code);
    }
    *label = (struct label){builder->code, builder->state.ahead};
}

struct outlined_branch *builder_outline(struct builder *builder, const struct step *step)
{
    struct outlined_branch *const branch = &builder->outlined[builder->outlined_count++];
    *branch = (struct outlined_branch){builder->code, step, .state = builder->state};
    return branch;
}

void builder_spill(struct builder *builder, enum machine_register name)
{
    if (builder->state.spilled == name)
        return;
    ASSERT(name != RAX && name < R8 && !builder->state.spilled);
    emit_store_in_thread(&builder->code, name, THREAD_REGISTER(name));
    builder->state.spilled = name % R8;
    builder_mark(builder);
}

void builder_restore(struct builder *builder)
{
    const enum machine_register name = builder->state.spilled;
    ASSERT(name != RAX);
    emit_load_from_thread(&builder->code, name, THREAD_REGISTER(name));
    builder->state.spilled = RAX;
}

/* If the program needs r11 but not r10, the count waits in r10, which is quicker than memory. */
void builder_swap_in(struct builder *builder, uint32_t registers)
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

void builder_swap_out(struct builder *builder, uint32_t written)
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
        emit_load_from_thread(code, builder->state.spilled, THREAD_GS_BASE);
        operand_emit_without_gs(code, instruction, builder->state.spilled);
    } else if (shape->loads_address) {
        emit_load_constant(code, operand_register(instruction), address);
    } else if (!operand_emit_at_address(code, instruction, address)) {
        enum machine_register base = R10;
        if (builder_is_swapped_in(builder) || shape->high_byte) {
            base = operand_spare_register(shape);
            builder_spill(builder, base);
        }
        emit_load_constant(code, base, address);
        operand_emit_at_register(code, instruction, base);
    }
}

void builder_advance(struct builder *builder, const struct step *step)
{
    ASSERT(builder->state.ahead - builder->plan->counted >= INT8_MIN);
    builder->state.offset = (uint16_t)(step->offset + step->shape.length);
    builder->state.stopped = builder->state.logged = false;
    builder->state.block_counted &= step != builder->last_of_block;
    builder->state.ahead = (int8_t)(builder->state.ahead - builder->plan->counted);
}

#include "shim/translate/build/branches.h"

#include "shim/base/assert.h"
#include "shim/translate/build/probe_code.h"
#include "shim/translate/cache/targets.h"

enum { TABLE_VALUE = sizeof(uint64_t) }; /* a target's place in the cache follows its key */

static uint32_t tag_of(const struct builder *builder, const struct step *step)
{
    if (shape_is_in(&step->shape, KINDS_CALL))
        return transfer_tag(step->skipped ? TRANSFER_CALL_PAST_STUB : TRANSFER_CALL,
                            builder->plan->start + step->offset + step->shape.length);
    if (step->shape.kind == INSTRUCTION_RETURN)
        return transfer_tag(TRANSFER_RETURN, 0);
    return transfer_tag(step->indirect ? TRANSFER_INDIRECT_JUMP : TRANSFER_JUMP, 0);
}

/* `step` is NULL unless the jump may lead straight to a block of this fragment. */
static void emit_direct_jump(struct builder *builder, const struct step *step, uintptr_t target)
{
    emit_open_jump(&builder->code);
    builder_add_branch(builder, step, target);
}

static void mark_next_instruction(struct builder *builder, const struct step *step)
{
    ASSERT(builder->state.ahead == builder->plan->counted + step->skipped);
    builder->state = (struct point){.offset = (uint16_t)(step->offset + step->shape.length)};
}

/* The instruction has only an 8-bit displacement, so it branches to a longer jump nearby. */
static void emit_loop(struct builder *builder, const struct step *step, const uint8_t *bytes,
                      uintptr_t target)
{
    uint8_t **const code = &builder->code;
    emit_bytes(code, bytes, step->shape.length);
    uint8_t *const taken = *code;
    mark_next_instruction(builder, step);
    builder_mark(builder);
    uint8_t *const not_taken = emit_skip(code);
    emit_land(code, taken);
    builder_mark_repair(builder, REPAIR_TAKEN);
    emit_direct_jump(builder, NULL, target); /* a signal finds the target in its exit */
    emit_land(code, not_taken);
    builder->state.repair = REPAIR_NONE;
}

/* From here the branch has happened, as far as a signal can tell. */
static void mark_jumping(struct builder *builder, enum repair repair)
{
    ASSERT(builder->state.repair || builder->state.ahead == builder->plan->counted);
    builder->state.ahead = 0;
    builder_mark_repair(builder, repair);
}

/* A search of one of the thread's first tables, made while rcx is spilled. */
struct lookup {
    uint32_t table;
    uint32_t miss_routine;
    enum machine_register target;
    enum machine_register index;
    uint8_t *branch_to_miss; /* its end, while the way to the routine is yet to be emitted */
    struct point state_at_miss;
};

static struct lookup start_lookup(struct builder *builder, enum target_table table,
                                  enum machine_register target)
{
    const struct lookup lookup = {
        .table = table,
        .miss_routine =
            table == TARGETS_OF_RETURNS ? THREAD_RETURN_MISS_ROUTINE : THREAD_JUMP_MISS_ROUTINE,
        .target = target,
        .index = target == R10 ? RCX : R10,
    };
    emit_index_of_target(&builder->code, lookup.index, target);
    return lookup;
}

static void emit_miss(struct builder *builder, const struct lookup *lookup)
{
    if (lookup->target != R10) {
        emit_move(&builder->code, R10, lookup->target);
        mark_jumping(builder, REPAIR_JUMPING);
    }
    emit_load_constant(&builder->code, RCX, (uint64_t)(builder->code - cache.code.base));
    emit_jump_through_thread(&builder->code, lookup->miss_routine);
}

/* Goes to the routine for misses unless the target is in the table. Only two branches test a
 * register without flags. With `loop` a hit falls through, which spares the branch predictor; where
 * that instruction is slow, jrcxz skips the miss instead. */
static void emit_key_test(struct builder *builder, struct lookup *lookup)
{
    uint8_t **const code = &builder->code;
    emit_load_from_table(code, RCX, lookup->index, lookup->table);
    lookup->state_at_miss = builder->state;
    if (emit_loop_is_fast()) {
        emit_add_with_offset(code, RCX, lookup->target, 1);
        lookup->branch_to_miss = emit_skip_unless_rcx_is_one(code);
        return;
    }
    emit_add(code, RCX, lookup->target);
    uint8_t *const hit = emit_skip_if_rcx_is_zero(code);
    emit_miss(builder, lookup);
    emit_land(code, hit);
    builder->state = lookup->state_at_miss;
    builder_mark(builder);
}

static void finish_lookup(struct builder *builder, const struct lookup *lookup)
{
    if (!lookup->branch_to_miss)
        return;
    emit_land(&builder->code, lookup->branch_to_miss);
    builder->state = lookup->state_at_miss;
    builder_mark(builder);
    emit_miss(builder, lookup);
}

/* The target is in r10 and rcx is spilled. */
static void emit_jump_lookup(struct builder *builder)
{
    uint8_t **const code = &builder->code;
    struct lookup lookup = start_lookup(builder, TARGETS_OF_JUMPS, R10);
    emit_key_test(builder, &lookup);
    emit_index_of_target(code, RCX, R10);
    emit_load_from_table(code, R10, RCX, THREAD_JUMPS + TABLE_VALUE);
    builder_mark_repair(builder, REPAIR_CODE_IN_R10);
    builder_restore(builder);
    emit_jump_to_register(code, R10);
    finish_lookup(builder, &lookup);
}

/* An interpreter's usual jump. Its target stays in the program's register, which leaves r10 for the
 * index; and nothing has happened, as far as a signal can tell, until the last instruction. */
static void emit_lookup_of_register(struct builder *builder, enum machine_register target)
{
    builder_spill(builder, RCX);
    struct lookup lookup = start_lookup(builder, TARGETS_OF_JUMPS, target);
    emit_key_test(builder, &lookup);
    builder_restore(builder);
    emit_jump_through_table(&builder->code, lookup.index, THREAD_JUMPS + TABLE_VALUE);
    finish_lookup(builder, &lookup);
}

/* The target is in a register of the program's, or in r10 with rcx spilled. */
static void emit_lookup_of(struct builder *builder, enum machine_register target)
{
    if (target != R10) {
        emit_lookup_of_register(builder, target);
        return;
    }
    mark_jumping(builder, REPAIR_JUMPING);
    emit_jump_lookup(builder);
}

static void emit_return_step(struct builder *builder, const struct step *step, const uint8_t *bytes)
{
    uint8_t **const code = &builder->code;
    if (step->probes.log) {
        const uint8_t *const retry = *code;
        emit_load_from_stack(code, R10);
        probe_code_emit_log(builder, tag_of(builder, step), R10, retry);
    }
    if (step->shape.immediate_size) {
        emit_load_from_stack(code, R10);
        emit_add_constant(code, RSP, (int32_t)decode_bytes_popped(&step->shape, bytes));
        mark_jumping(builder, REPAIR_JUMPING);
        builder_spill(builder, RCX);
        emit_jump_lookup(builder);
        return;
    }
    emit_pop(code, R10);
    mark_jumping(builder, REPAIR_JUMPING);
    builder_spill(builder, RCX);
    struct lookup lookup = start_lookup(builder, TARGETS_OF_RETURNS, R10);
    emit_push_from_table(code, lookup.index, THREAD_RETURNS + TABLE_VALUE);
    builder_mark_repair(builder, REPAIR_RETURNING);
    emit_key_test(builder, &lookup);
    builder_restore(builder);
    emit_return(code);
    finish_lookup(builder, &lookup);
}

/* Leaves the target in r10 and rcx spilled. */
static void emit_target_load(struct builder *builder, const struct instruction *branch,
                             uintptr_t pc)
{
    uint8_t storage[LONGEST_INSTRUCTION + 1];
    const uint32_t stolen = branch->shape.used & STOLEN_REGISTERS;
    const struct instruction load = operand_make_load(branch, stolen ? RCX : R10, storage);
    if (stolen) {
        builder_spill(builder, RCX);
        builder_swap_in(builder, stolen);
        builder_copy(builder, &load, 0);
        builder_swap_out(builder, 0);
        builder_mark(builder);
        emit_move(&builder->code, R10, RCX);
        return;
    }
    builder_copy(builder, &load,
                 load.shape.rip_relative ? decode_operand_address(&branch->shape, branch->bytes, pc)
                                         : 0);
    if (builder->state.spilled) {
        builder_restore(builder);
        builder_mark(builder);
    }
    builder_spill(builder, RCX);
}

static void emit_indirect_jump(struct builder *builder, const struct step *step,
                               const struct instruction *jump, uintptr_t pc)
{
    const uint8_t *const retry = builder->code;
    enum machine_register target = R10;
    if (operand_is_register(jump) && !(jump->shape.used & (STOLEN_REGISTERS | 1U << RCX)))
        target = decode_rm_register(&jump->shape, jump->bytes);
    else
        emit_target_load(builder, jump, pc);
    if (step->probes.only_if_leaving) {
        const struct leaving_skips skips = probe_code_emit_skips_if_leaving(builder, target);
        const struct point state = builder->state;
        emit_lookup_of(builder, target);
        emit_land(&builder->code, skips.below);
        emit_land(&builder->code, skips.above);
        builder->state = state;
        builder_mark(builder);
    }
    if (step->probes.log)
        probe_code_emit_log(builder, tag_of(builder, step), target, retry);
    emit_lookup_of(builder, target);
}

static void emit_direct_call(struct builder *builder, const struct step *step, uintptr_t pc)
{
    const struct stub_probes *const stub = &builder->plan->stubs[step - builder->plan->steps];
    if (step->probes.log)
        probe_code_emit_direct_log(builder, tag_of(builder, step),
                                   step->skipped ? (uintptr_t)stub->logged : step->target);
    if (step->skipped && stub->counter)
        probe_code_emit_stub_counter(builder, stub->counter);
    emit_load_constant(&builder->code, R10, pc + step->shape.length);
    emit_open_call(&builder->code);
    builder_add_call(builder, step->target);
}

static void emit_indirect_call(struct builder *builder, const struct step *step,
                               const struct instruction *call, uintptr_t pc)
{
    const uint8_t *const retry = builder->code;
    emit_target_load(builder, call, pc);
    if (step->probes.log)
        probe_code_emit_log(builder, tag_of(builder, step), R10, retry);
    emit_load_constant(&builder->code, RCX, pc + step->shape.length);
    emit_open_call(&builder->code);
}

static void emit_after_call(struct builder *builder, const struct step *step)
{
    mark_next_instruction(builder, step);
    builder_enter(builder, ENTRY_RETURN);
}

static void emit_dispatch(struct builder *builder, const struct shape *shape, uintptr_t pc)
{
    const bool usual =
        shape->kind == INSTRUCTION_SYSTEM_CALL && shape->length == SYSTEM_CALL_LENGTH;
    const uint32_t number =
        builder_add_exit(builder, usual ? EXIT_SYSTEM_CALL : EXIT_INSTRUCTION, pc);
    emit_load_constant(&builder->code, R10, number);
    emit_jump_through_thread(&builder->code, THREAD_EXIT_ROUTINE);
}

static void emit_jump_step(struct builder *builder, const struct step *step)
{
    if (step->probes.log)
        probe_code_emit_direct_log(builder, tag_of(builder, step), step->target);
    builder_advance(builder, step);
    emit_direct_jump(builder, step->probes.log ? NULL : step, step->target);
}

static void emit_call_lookup(struct builder *builder)
{
    mark_jumping(builder, REPAIR_CALLING);
    emit_store_on_stack(&builder->code, RCX, 0);
    builder_mark_repair(builder, REPAIR_JUMPING);
    emit_jump_lookup(builder);
}

/* The exact check after a glance, the lookup of an indirect call, and the taken side of a
 * conditional branch that is logged. */
void branches_emit_outlined(struct builder *builder)
{
    for (size_t i = 0; i < builder->outlined_count; i++) {
        struct outlined_branch *const branch = &builder->outlined[i];
        emit_retarget(branch->end, builder->code);
        builder->state = branch->state;
        if (branch->rejoin) {
            probe_code_emit_after_glance(builder, branch);
        } else if (branch->step->shape.kind == INSTRUCTION_INDIRECT_CALL) {
            emit_call_lookup(builder);
        } else {
            builder_mark(builder);
            emit_jump_step(builder, branch->step);
        }
    }
}

static void emit_conditional_branch(struct builder *builder, const struct step *step,
                                    const uint8_t *bytes)
{
    emit_open_branch(&builder->code, bytes[step->shape.immediate_at - 1] & CONDITION_MASK);
    if (step->probes.log)
        builder_outline(builder, step);
    builder_advance(builder, step);
    if (!step->probes.log)
        builder_add_branch(builder, step, step->target);
}

void branches_emit(struct builder *builder, const struct step *step)
{
    const struct instruction instruction = {step->shape, builder->plan->bytes + step->offset};
    const uint8_t *const bytes = instruction.bytes;
    const uintptr_t pc = builder->plan->start + step->offset;
    if (step->probes.deadline)
        probe_code_emit_deadline(builder);
    switch (step->shape.kind) {
    case INSTRUCTION_BRANCH:
        emit_conditional_branch(builder, step, bytes);
        break;
    case INSTRUCTION_LOOP:
        emit_loop(builder, step, bytes, step->target);
        break;
    case INSTRUCTION_JUMP:
        emit_jump_step(builder, step);
        break;
    case INSTRUCTION_CALL:
        emit_direct_call(builder, step, pc);
        emit_after_call(builder, step);
        break;
    case INSTRUCTION_INDIRECT_CALL:
        emit_indirect_call(builder, step, &instruction, pc);
        builder_outline(builder, step);
        emit_after_call(builder, step);
        break;
    case INSTRUCTION_INDIRECT_JUMP:
        emit_indirect_jump(builder, step, &instruction, pc);
        break;
    case INSTRUCTION_RETURN:
        emit_return_step(builder, step, bytes);
        break;
    default:
        emit_dispatch(builder, &step->shape, pc);
    }
}

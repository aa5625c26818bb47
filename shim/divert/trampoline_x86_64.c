#include "shim/divert/trampoline.h"

#include "shim/divert/code_space.h"
#include "shim/x86/common_forms.h"
#include "shim/x86/operand.h"

#include <string.h>

enum {
    /* Half the range of a displacement, so that the function's own targets are in range too. */
    REACH = 1 << 30,
    SLOT_SIZE = 128,
    NEIGHBOUR_SIZE = 128,
    CALL_TO_JUMP = 0x30, /* between the ModRM bytes of an indirect call and an indirect jump */
};

/* Built in `bytes`, to run at `address`. */
struct detour {
    uintptr_t address;
    uint8_t *code;
    uint8_t bytes[SLOT_SIZE + LONGEST_INSTRUCTION];
};

/* The buffer's address for a place in the program. */
static const uint8_t *as_built(const struct detour *detour, uintptr_t address)
{
    return (const uint8_t *)((uintptr_t)detour->bytes + address - detour->address);
}

static void copy_instruction(struct detour *detour, const struct shape *shape, uintptr_t pc)
{
    const uint8_t *const bytes = (const uint8_t *)pc;
    uint8_t *const copy = detour->code;
    emit_bytes(&detour->code, bytes, shape->length);
    if (!shape->rip_relative)
        return;
    const int32_t displacement =
        (int32_t)((uintptr_t)as_built(detour, decode_operand_address(shape, bytes, pc)) -
                  (uintptr_t)detour->code);
    memcpy(copy + shape->modrm_at + 1, &displacement, sizeof displacement);
}

/* Every way through a trampoline runs exactly one instruction more than the original did. A call
 * pushes its original return address, which is the slot's third word. */
static bool move_instruction(struct detour *detour, const struct shape *shape, uintptr_t pc)
{
    const uint8_t *const bytes = (const uint8_t *)pc;
    uint8_t **const code = &detour->code;
    const uintptr_t next = pc + shape->length;
    if (shape->kind == INSTRUCTION_CALL || shape->kind == INSTRUCTION_INDIRECT_CALL) {
        memcpy(detour->bytes + 2 * sizeof next, &next, sizeof next);
        emit_push_from(code, detour->bytes + 2 * sizeof next);
    } else if (shape_is_in(shape, KINDS_NO_FALL_THROUGH)) {
        emit_nothing(code);
    }
    uint8_t *const start = *code;
    switch (shape->kind) {
    case INSTRUCTION_CALL:
    case INSTRUCTION_JUMP:
        emit_jump(code, as_built(detour, decode_branch_target(shape, bytes, pc)));
        return true;
    case INSTRUCTION_INDIRECT_CALL:
        copy_instruction(detour, shape, pc);
        start[shape->modrm_at] ^= CALL_TO_JUMP;
        /* The push has moved the stack pointer. With a SIB byte it may be the base. */
        return (bytes[shape->modrm_at] & 7) != RM_HAS_SIB;
    case INSTRUCTION_BRANCH:
        emit_open_branch(code, (bytes[shape->immediate_at - 1] & CONDITION_MASK) ^ 1U);
        uint8_t *const not_taken = *code;
        emit_jump(code, as_built(detour, decode_branch_target(shape, bytes, pc)));
        emit_retarget(not_taken, *code);
        return true;
    default:
        copy_instruction(detour, shape, pc);
        return !shape_is_in(shape, 1 << INSTRUCTION_LOOP | KINDS_GS | KINDS_RANDOM |
                                       1 << INSTRUCTION_UNSUPPORTED);
    }
}

/* Control does not come back from these to the bytes that follow in the trampoline. */
static bool ends_trampoline(const struct shape *shape)
{
    return shape_is_in(shape, KINDS_CALL | KINDS_NO_FALL_THROUGH);
}

/* How far past `start` the nearest place is that a branch from `pc` up to `end` leads to. Decoding
 * that starts within an instruction soon falls into step. */
static size_t nearest_target(uintptr_t pc, uintptr_t end, uintptr_t start)
{
    size_t nearest = SIZE_MAX;
    while (pc < end) {
        const uint8_t *const bytes = (const uint8_t *)pc;
        struct shape shape;
        if (decode(bytes, end - pc, &shape) != DECODE_DONE) {
            pc++;
            continue;
        }
        const size_t offset = shape_is_in(&shape, KINDS_DIRECT_JUMP)
                                  ? decode_branch_target(&shape, bytes, pc) - start
                                  : 0;
        if (offset && offset < nearest)
            nearest = offset;
        pc += shape.length;
    }
    return nearest;
}

/* Assembly code may also be entered from the function before it, as memmove is from mempcpy. */
static size_t first_branch_target(const struct function *function)
{
    const uintptr_t start = function->address;
    const uintptr_t before = start - NEIGHBOUR_SIZE;
    const size_t own = nearest_target(start, start + function->size, start);
    const size_t foreign =
        system_is_readable(before, 1) ? nearest_target(before, start, start) : SIZE_MAX;
    return own < foreign ? own : foreign;
}

/* How many bytes from `at` on are only padding behind the function. */
static size_t padding_at(const struct function *function, size_t at)
{
    const uint8_t *const bytes = (const uint8_t *)function->address;
    struct shape shape;
    size_t end = at;
    while (at == function->size && end < JUMP_SIZE && (function->address + end) % 16 &&
           decode(bytes + end, LONGEST_INSTRUCTION, &shape) == DECODE_DONE &&
           (shape.kind == INSTRUCTION_NOTHING || bytes[end] == OPCODE_BREAKPOINT))
        end += shape.length;
    return end - at;
}

/* Every process diverts a few functions, and the table spares most of them the decoder. */
static bool find_shape(const uint8_t *bytes, struct shape *shape)
{
    const struct skimmed skimmed = common_forms_skim(bytes);
    *shape = (struct shape){.length = (uint8_t)skimmed.length,
                            .kind = skimmed.kind,
                            .immediate_at = (uint8_t)(skimmed.length - skimmed.immediate_size),
                            .immediate_size = skimmed.immediate_size};
    return skimmed.length || decode(bytes, LONGEST_INSTRUCTION, shape) == DECODE_DONE;
}

/* Moves instructions until `wanted` bytes are free, or no more can be. Returns how many are. */
static size_t move_instructions(struct detour *detour, const struct function *function,
                                size_t wanted)
{
    size_t limit = wanted > 1 ? first_branch_target(function) : 1;
    if (function->size && function->size < limit)
        limit = function->size;
    size_t at = 0;
    while (at < wanted && at < limit) {
        struct shape shape;
        uint8_t *const before = detour->code;
        if (!find_shape((const uint8_t *)function->address + at, &shape) ||
            !move_instruction(detour, &shape, function->address + at)) {
            detour->code = before;
            break;
        }
        at += shape.length;
        if (ends_trampoline(&shape))
            return at + padding_at(function, at);
    }
    emit_jump(&detour->code, as_built(detour, function->address + at));
    return at;
}

/* A slot holds three words, then the stub, then the trampoline. */
const char *trampoline_build(const struct function *function, struct hook *hook, size_t wanted,
                             struct trampoline *built)
{
    const char *problem = decode_start();
    if (!problem && wanted > 1)
        problem = decode_check();
    if (problem)
        return problem;
    struct detour detour = {.address = code_space_take(function->address, REACH, SLOT_SIZE)};
    if (!detour.address)
        return "there is no free memory near it";
    static void (*const entries[])(void) = {[HOOK_AROUND] = hook_entry_around,
                                            [HOOK_BEFORE] = hook_entry_before,
                                            [HOOK_COUNTED] = hook_entry_counted};
    const uintptr_t words[3] = {(uintptr_t)hook, (uintptr_t)entries[hook->entry]};
    detour.code = detour.bytes;
    emit_bytes(&detour.code, (const uint8_t *)words, sizeof words);
    emit_push_from(&detour.code, detour.bytes);
    emit_jump_through(&detour.code, detour.bytes + sizeof *words);
    hook->real = detour.address + (uintptr_t)(detour.code - detour.bytes);
    built->stub = detour.address + sizeof words;
    built->room = move_instructions(&detour, function, wanted);
    if (!built->room)
        return "its first instruction cannot be moved";
    return code_write(detour.address, detour.bytes, SLOT_SIZE) ? NULL : CODE_IS_READ_ONLY;
}

#include "shim/divert/divert.h"

#include "shim/divert/code_space.h"
#include "shim/hooks.h"
#include "shim/process.h"
#include "shim/x86/operand.h"

#include <string.h>

enum {
    JUMP_SIZE = 5,
    FAR_JUMP_SIZE = 14,
    /* Half the range of a displacement, so that the function's own targets are in range too. */
    REACH = 1 << 30,
    SLOT_SIZE = 128,
    NEIGHBOUR_SIZE = 128,
    CALL_TO_JUMP = 0x30, /* between the ModRM bytes of an indirect call and an indirect jump */
    OPCODE_BREAKPOINT = 0xcc,
};

/* Built in `bytes`, to run at `address`. */
struct detour {
    uintptr_t address;
    uint8_t *code;
    uint8_t bytes[SLOT_SIZE + LONGEST_INSTRUCTION];
};

/* The bytes up to which a jump that shares them with the program's instructions reaches. */
static struct {
    uintptr_t start;
    uintptr_t end;
} shared_bytes[1024];
static size_t shared_count;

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
    } else if (shape->kind >= INSTRUCTION_JUMP && shape->kind <= INSTRUCTION_RETURN) {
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
        return shape->kind != INSTRUCTION_LOOP && shape->kind <= INSTRUCTION_SYSTEM_CALL;
    }
}

/* Control does not come back from these to the bytes that follow in the trampoline. */
static bool ends_trampoline(const struct shape *shape)
{
    return shape->kind >= INSTRUCTION_CALL && shape->kind <= INSTRUCTION_RETURN;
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
        const size_t offset =
            decode_has_direct_target(&shape) ? decode_branch_target(&shape, bytes, pc) - start : 0;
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

/* Moves instructions until `wanted` bytes are free, or no more can be. Returns how many are. */
static size_t build_trampoline(struct detour *detour, const struct function *function,
                               size_t wanted)
{
    size_t limit = wanted > 1 ? first_branch_target(function) : 1;
    if (function->size && function->size < limit)
        limit = function->size;
    size_t at = 0;
    while (at < wanted && at < limit) {
        struct shape shape;
        uint8_t *const before = detour->code;
        if (decode((const uint8_t *)function->address + at, LONGEST_INSTRUCTION, &shape) !=
                DECODE_DONE ||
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

/* With fewer than five bytes free, the jump's displacement ends in bytes that stay the program's.
 * They decide roughly where it leads, and a second jump is put there. Prefixes give other tries. */
static const char *write_short_jump(uintptr_t address, size_t room, uintptr_t stub)
{
    for (size_t prefixes = 0; prefixes < room && shared_count < ARRAY_LENGTH(shared_bytes);
         prefixes++) {
        const uintptr_t end = address + prefixes + JUMP_SIZE;
        const size_t own_bits = 8 * (room - 1 - prefixes);
        int32_t displacement = 0;
        memcpy(&displacement, (const uint8_t *)end - sizeof displacement, sizeof displacement);
        const uintptr_t lowest = end + (uintptr_t)(displacement & -(INT64_C(1) << own_bits));
        for (uintptr_t step = 0; step < (uintptr_t)1 << own_bits && step < 1U << 14; step += 16) {
            if (!code_space_take_at(lowest + step, FAR_JUMP_SIZE + 1))
                continue;
            uint8_t bytes[FAR_JUMP_SIZE + 1];
            uint8_t *code = bytes;
            emit_jump_through(&code, bytes + FAR_JUMP_SIZE - sizeof stub);
            emit_bytes(&code, (const uint8_t *)&stub, sizeof stub);
            emit_byte(&code, OPCODE_BREAKPOINT);
            if (!code_write(lowest + step, bytes, sizeof bytes))
                return "the system does not let code be changed";
            code = (uint8_t *)memset(bytes, PREFIX_WITHOUT_EFFECT, prefixes) + prefixes;
            emit_jump(&code, (const uint8_t *)((uintptr_t)bytes + lowest + step - address));
            shared_bytes[shared_count].start = address;
            shared_bytes[shared_count++].end = end;
            return code_write(address, bytes, room) ? NULL
                                                    : "the system does not let code be changed";
        }
    }
    return "it leaves no room for a jump; instructions:soft needs none";
}

static const char *write_jump(uintptr_t address, size_t room, uintptr_t stub)
{
    for (size_t i = 0; i < shared_count; i++)
        if (address < shared_bytes[i].end && address + JUMP_SIZE > shared_bytes[i].start)
            return "it is too close to another hooked function; instructions:soft needs no room";
    if (room < JUMP_SIZE)
        return write_short_jump(address, room, stub);
    uint8_t bytes[JUMP_SIZE];
    uint8_t *code = bytes;
    emit_jump(&code, (const uint8_t *)((uintptr_t)bytes + stub - address));
    return code_write(address, bytes, sizeof bytes) ? NULL
                                                    : "the system does not let code be changed";
}

/* A slot holds three words, then the stub, then the trampoline. */
static const char *divert(const struct function *function, struct hook *hook, enum hook_entry entry)
{
    const bool translated = process.counter->translated;
    struct detour detour = {.address = code_space_take(function->address, REACH, SLOT_SIZE)};
    if (!detour.address)
        return "there is no free memory near it";
    const uintptr_t words[3] = {
        (uintptr_t)hook, (uintptr_t)(entry == HOOK_AROUND ? hook_entry_around : hook_entry_before)};
    const uintptr_t stub = detour.address + sizeof words;
    detour.code = detour.bytes;
    emit_bytes(&detour.code, (const uint8_t *)words, sizeof words);
    emit_push_from(&detour.code, detour.bytes);
    emit_jump_through(&detour.code, detour.bytes + sizeof *words);
    hook->real = detour.address + (uintptr_t)(detour.code - detour.bytes);
    const size_t room = build_trampoline(&detour, function, translated ? 1 : JUMP_SIZE);
    if (!room)
        return "its first instruction cannot be moved";
    if (!code_write(detour.address, detour.bytes, SLOT_SIZE))
        return "the system does not let code be changed";
    if (!translated) {
        hook_set_entry(hook, entry, room < JUMP_SIZE ? 2 : 1, 1);
        return write_jump(function->address, room, stub);
    }
    uintptr_t earlier = 0;
    if (!translate_divert(function->address, stub, &earlier))
        return "there is no memory";
    hook->real = earlier ? earlier : hook->real;
    hook->moved_instructions = !earlier;
    return NULL;
}

const char *divert_function(const struct function *function, struct hook *hook,
                            enum hook_entry entry)
{
    translate_suspend();
    const char *problem = decode_start();
    if (!problem)
        problem = divert(function, hook, entry);
    translate_proceed();
    return problem;
}

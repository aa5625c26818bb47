/* One instruction makes room for the branch, so one moves. Every way through a trampoline runs
 * exactly one instruction more than the original did. */
#include "shim/backend/native/patch.h"

#include "shim/divert/code_space.h"
#include "shim/hook/hooks.h"

#include <string.h>

enum {
    INSTRUCTION_SIZE = 4,
    /* A quarter of the range of a branch, so that the function's own targets are mostly in range.
     */
    REACH = 1 << 25,
    BRANCH_BITS = 26,
    LITERAL_BITS = 19,
    TEST_BRANCH_BITS = 14,
    OFFSET_SHIFT = 5, /* in all but a plain branch */
    PAGE_SHIFT = 12,
    REGISTER_MASK = 31,
    ENTRY_REGISTER = 16,
    HOOK_REGISTER = 17,
    LINK_REGISTER = 30,
};

#define BRANCH 0x14000000U
#define BRANCH_LINKS 0x80000000U
#define BRANCH_TO_REGISTER 0xd61f0000U
#define REGISTER_BRANCH_LINKS 0x00200000U
#define LOAD_LITERAL 0x58000000U
#define LOADS_VECTOR 0x04000000U
#define ADDRESS_IS_OF_PAGE 0x80000000U
#define NOTHING 0xd503201fU

struct slot {
    uint64_t literal[2]; /* for the moved instruction */
    uintptr_t hook;
    uintptr_t entry;
    uint32_t stub[3];
    uint32_t trampoline[5];
};
_Static_assert(sizeof(struct slot) % 16 == 0, "a vector literal stays aligned");

/* Built in `slot`, to run at `address`. */
struct detour {
    uintptr_t address;
    struct slot slot;
    uint32_t *code;
    bool impossible;
};

static int64_t signed_field(uint32_t instruction, uint32_t shift, uint32_t bits)
{
    return (int64_t)((uint64_t)instruction << (64 - shift - bits)) >> (64 - bits);
}

static uintptr_t target_of(uint32_t instruction, uintptr_t pc, uint32_t shift, uint32_t bits)
{
    return pc + (uintptr_t)(signed_field(instruction, shift, bits) * INSTRUCTION_SIZE);
}

/* The instruction with another offset, given in bytes. */
static uint32_t with_offset(uint32_t instruction, int64_t offset, uint32_t shift, uint32_t bits)
{
    const uint32_t mask = ((1U << bits) - 1) << shift;
    return (instruction & ~mask) | ((uint32_t)(offset / INSTRUCTION_SIZE) << shift & mask);
}

static uintptr_t running_address(const struct detour *detour, const void *built)
{
    return detour->address + (uintptr_t)built - (uintptr_t)&detour->slot;
}

static void emit(struct detour *detour, uint32_t instruction)
{
    *detour->code++ = instruction;
}

static void emit_branch(struct detour *detour, uintptr_t target)
{
    const uintptr_t pc = running_address(detour, detour->code);
    const uint32_t branch = with_offset(BRANCH, (int64_t)(target - pc), 0, BRANCH_BITS);
    detour->impossible |= target_of(branch, pc, 0, BRANCH_BITS) != target;
    emit(detour, branch);
}

static void emit_load(struct detour *detour, uint32_t load, const void *literal)
{
    const int64_t offset = (const char *)literal - (const char *)detour->code;
    emit(detour, with_offset(load, offset, OFFSET_SHIFT, LITERAL_BITS));
}

static void emit_constant(struct detour *detour, uint32_t destination, uint64_t value)
{
    detour->slot.literal[0] = value;
    emit_load(detour, LOAD_LITERAL | destination, detour->slot.literal);
}

/* A call gets its original return address, so that no unwinder meets the trampoline. */
static void emit_link_or_nothing(struct detour *detour, bool links, uintptr_t next)
{
    if (links)
        emit_constant(detour, LINK_REGISTER, next);
    else
        emit(detour, NOTHING);
}

static void move_register_branch(struct detour *detour, uint32_t instruction, uintptr_t next)
{
    const bool links = instruction & REGISTER_BRANCH_LINKS;
    detour->impossible |= links && (instruction >> OFFSET_SHIFT & REGISTER_MASK) == LINK_REGISTER;
    emit_link_or_nothing(detour, links, next);
    emit(detour, instruction & ~REGISTER_BRANCH_LINKS);
}

static void move_conditional(struct detour *detour, uint32_t instruction, uintptr_t pc,
                             uint32_t bits)
{
    emit(detour, with_offset(instruction, 2 * INSTRUCTION_SIZE, OFFSET_SHIFT, bits));
    emit_branch(detour, pc + INSTRUCTION_SIZE);
    emit_branch(detour, target_of(instruction, pc, OFFSET_SHIFT, bits));
}

static uintptr_t computed_address(uint32_t instruction, uintptr_t pc)
{
    const uintptr_t offset =
        target_of(instruction, 0, OFFSET_SHIFT, LITERAL_BITS) | (instruction >> 29 & 3);
    return instruction & ADDRESS_IS_OF_PAGE ? ((pc >> PAGE_SHIFT) + offset) << PAGE_SHIFT
                                            : pc + offset;
}

/* Literals lie among the code and are constant, so the value is copied. A prefetch reads none. */
static void move_literal_load(struct detour *detour, uint32_t instruction, uintptr_t pc)
{
    static const uint8_t sizes[2][4] = {{4, 8, 4, 0}, {4, 8, 16, 0}};
    memcpy(detour->slot.literal,
           (const void *)target_of(instruction, pc, OFFSET_SHIFT, LITERAL_BITS),
           sizes[(instruction & LOADS_VECTOR) != 0][instruction >> 30]);
    emit_load(detour, instruction, detour->slot.literal);
}

static void move_instruction(struct detour *detour, uintptr_t pc)
{
    const uint32_t instruction = *(const uint32_t *)pc;
    const uintptr_t next = pc + INSTRUCTION_SIZE;
    if ((instruction & 0x7c000000) == BRANCH) {
        emit_link_or_nothing(detour, instruction & BRANCH_LINKS, next);
        emit_branch(detour, target_of(instruction, pc, 0, BRANCH_BITS));
    } else if ((instruction & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
        move_register_branch(detour, instruction, next);
    } else if (instruction >> 24 == 0x54 ||
               (instruction & 0x7e000000) == 0x34000000) { /* b.cc, cbz */
        move_conditional(detour, instruction, pc, LITERAL_BITS);
    } else if ((instruction & 0x7e000000) == 0x36000000) { /* tbz */
        move_conditional(detour, instruction, pc, TEST_BRANCH_BITS);
    } else {
        if ((instruction & 0x1f000000) == 0x10000000) /* adr, adrp */
            emit_constant(detour, instruction & REGISTER_MASK, computed_address(instruction, pc));
        else if ((instruction & 0x3b000000) == 0x18000000)
            move_literal_load(detour, instruction, pc);
        else
            emit(detour, instruction);
        emit_branch(detour, next);
    }
}

const char *patch_function(const struct function *function, struct hook *hook)
{
    if (function->address % INSTRUCTION_SIZE)
        return "it does not start at an instruction";
    struct detour detour = {
        .address = code_space_take(function->address, REACH, sizeof detour.slot),
        .slot.hook = (uintptr_t)hook,
        .slot.entry =
            (uintptr_t)(hook->entry == HOOK_AROUND ? hook_entry_around : hook_entry_before),
    };
    if (!detour.address)
        return "there is no free memory near it";
    detour.code = detour.slot.stub;
    emit_load(&detour, LOAD_LITERAL | HOOK_REGISTER, &detour.slot.hook);
    emit_load(&detour, LOAD_LITERAL | ENTRY_REGISTER, &detour.slot.entry);
    emit(&detour, BRANCH_TO_REGISTER | ENTRY_REGISTER << OFFSET_SHIFT);
    detour.code = detour.slot.trampoline;
    move_instruction(&detour, function->address);
    if (detour.impossible)
        return "its first instruction cannot be moved";

    hook->real = running_address(&detour, detour.slot.trampoline);
    hook_set_entry(hook, hook->entry, 1, 1);
    const uintptr_t stub = running_address(&detour, detour.slot.stub);
    const uint32_t branch =
        with_offset(BRANCH, (int64_t)(stub - function->address), 0, BRANCH_BITS);
    return code_write(detour.address, &detour.slot, sizeof detour.slot) &&
                   code_write(function->address, &branch, sizeof branch)
               ? NULL
               : CODE_IS_READ_ONLY;
}

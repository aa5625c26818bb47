#include "shim/x86/emit.h"

#include "shim/base/assert.h"
#include "shim/common/system.h"

#include <cpuid.h>
#include <string.h>

enum opcode {
    OPCODE_ESCAPE = 0x0f,
    OPCODE_COMPARE = 0x3b,
    OPCODE_POP = 0x58,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD_ADDRESS = 0x8d,
    OPCODE_NOTHING = 0x90,
    OPCODE_LOAD_CONSTANT = 0xb8,
    OPCODE_RETURN = 0xc3,
    OPCODE_STORE_CONSTANT = 0xc7,
    OPCODE_LOOP = 0xe2,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_GROUP_3 = 0xf7,
    OPCODE_GROUP_5 = 0xff,
    /* After OPCODE_ESCAPE. */
    OPCODE_LONG_NOTHING = 0x1f,
    OPCODE_BRANCH = 0x80,
    OPCODE_WIDEN_BYTE = 0xb6,
    OPCODE_WIDEN_WORD = 0xb7,
    OPCODE_SWAP_BYTES = 0xc8,
};

enum { GROUP_3_NOT = 2, GROUP_5_INCREMENT = 0, GROUP_5_JUMP = 4, GROUP_5_PUSH = 6 };
enum { SCALE_1 = 0, SCALE_8 = 3 };
enum { SHORT_BRANCH_SIZE = 2 };

typedef uint32_t unaligned_32 __attribute__((aligned(1)));

void emit_byte(uint8_t **restrict code, uint32_t byte)
{
    *(*code)++ = (uint8_t)byte;
}

void emit_32_bits(uint8_t **restrict code, uint32_t value)
{
    *(unaligned_32 *)*code = value;
    *code += sizeof value;
}

void emit_bytes(uint8_t **restrict code, const uint8_t *bytes, size_t size)
{
    memcpy(*code, bytes, size);
    *code += size;
}

static uint32_t extension(enum machine_register name, uint32_t rex_bit)
{
    return name >= R8 ? rex_bit : 0;
}

static void emit_wide_opcode(uint8_t **restrict code, uint32_t opcode,
                             enum machine_register operand, enum machine_register index,
                             enum machine_register base)
{
    emit_byte(code, REX | REX_W | extension(operand, REX_R) | extension(index, REX_X) |
                        extension(base, REX_B));
    emit_byte(code, opcode);
}

static void emit_with_base(uint8_t **restrict code, uint32_t opcode, enum machine_register operand,
                           enum machine_register base, int32_t offset)
{
    const enum modrm_mode mode = offset == 0 && base % 8 != RBP ? MODE_NO_DISPLACEMENT
                                 : offset == (int8_t)offset     ? MODE_DISPLACEMENT_8
                                                                : MODE_DISPLACEMENT_32;
    emit_wide_opcode(code, opcode, operand, RAX, base);
    emit_byte(code, pack_fields(mode, operand, base));
    if (base % 8 == RM_HAS_SIB)
        emit_byte(code, pack_fields(SCALE_1, SIB_NO_INDEX, base));
    if (mode == MODE_DISPLACEMENT_8)
        emit_byte(code, (uint32_t)offset);
    if (mode == MODE_DISPLACEMENT_32)
        emit_32_bits(code, (uint32_t)offset);
}

/* A 64-bit operation on gs:[offset + 8 * index]. Group 5 is 64 bits wide without a prefix. */
static void emit_with_thread(uint8_t **restrict code, uint32_t opcode, uint32_t operand,
                             uint32_t index, uint32_t offset)
{
    emit_byte(code, PREFIX_GS);
    if (opcode == OPCODE_GROUP_5 && index < R8)
        emit_byte(code, opcode);
    else
        emit_wide_opcode(code, opcode, operand, index, RAX);
    emit_byte(code, pack_fields(MODE_NO_DISPLACEMENT, operand, RM_HAS_SIB));
    emit_byte(code, pack_fields(index == SIB_NO_INDEX ? SCALE_1 : SCALE_8, index, SIB_NO_BASE));
    emit_32_bits(code, offset);
}

void emit_move(uint8_t **restrict code, enum machine_register to, enum machine_register from)
{
    emit_wide_opcode(code, OPCODE_LOAD, to, RAX, from);
    emit_byte(code, pack_fields(MODE_REGISTER, to, from));
}

void emit_load_constant(uint8_t **restrict code, enum machine_register to, uint64_t value)
{
    const bool wide = value > UINT32_MAX;
    if (wide || to >= R8)
        emit_byte(code, REX | (wide ? REX_W : 0) | extension(to, REX_B));
    emit_byte(code, OPCODE_LOAD_CONSTANT + to % 8);
    emit_32_bits(code, (uint32_t)value);
    if (wide)
        emit_32_bits(code, (uint32_t)(value >> 32));
}

void emit_add_constant(uint8_t **restrict code, enum machine_register to, int32_t value)
{
    emit_with_base(code, OPCODE_LOAD_ADDRESS, to, to, value);
}

void emit_add(uint8_t **restrict code, enum machine_register to, enum machine_register other)
{
    emit_add_with_offset(code, to, other, 0);
}

void emit_add_with_offset(uint8_t **restrict code, enum machine_register to,
                          enum machine_register other, int8_t offset)
{
    const bool needs_displacement = offset || other % 8 == SIB_NO_BASE;
    emit_wide_opcode(code, OPCODE_LOAD_ADDRESS, to, to, other);
    emit_byte(code, pack_fields(needs_displacement ? MODE_DISPLACEMENT_8 : MODE_NO_DISPLACEMENT, to,
                                RM_HAS_SIB));
    emit_byte(code, pack_fields(SCALE_1, to, other));
    if (needs_displacement)
        emit_byte(code, (uint32_t)offset);
}

static void emit_widen(uint8_t **restrict code, uint32_t opcode, enum machine_register to,
                       enum modrm_mode mode, enum machine_register from)
{
    emit_byte(code, REX | extension(to, REX_R) | extension(from, REX_B));
    if (opcode != OPCODE_LOAD)
        emit_byte(code, OPCODE_ESCAPE);
    emit_byte(code, opcode);
    emit_byte(code, pack_fields(mode, to, from));
}

void emit_index_of_target(uint8_t **restrict code, enum machine_register to,
                          enum machine_register target)
{
    emit_widen(code, OPCODE_WIDEN_WORD, to, MODE_REGISTER, target);
}

void emit_load_at_r10(uint8_t **restrict code, size_t size)
{
    if (size == sizeof(uint64_t))
        emit_with_base(code, OPCODE_LOAD, RCX, R10, 0);
    else if (size == sizeof(uint32_t))
        emit_widen(code, OPCODE_LOAD, RCX, MODE_NO_DISPLACEMENT, R10);
    else
        emit_widen(code, size == 1 ? OPCODE_WIDEN_BYTE : OPCODE_WIDEN_WORD, RCX,
                   MODE_NO_DISPLACEMENT, R10);
}

void emit_load_from_stack(uint8_t **restrict code, enum machine_register to)
{
    emit_with_base(code, OPCODE_LOAD, to, RSP, 0);
}

void emit_store_on_stack(uint8_t **restrict code, enum machine_register from, int8_t offset)
{
    emit_with_base(code, OPCODE_STORE, from, RSP, offset);
}

void emit_pop(uint8_t **restrict code, enum machine_register to)
{
    if (to >= R8)
        emit_byte(code, REX | REX_B);
    emit_byte(code, OPCODE_POP + to % 8);
}

void emit_load_from_thread(uint8_t **restrict code, enum machine_register to, uint32_t offset)
{
    emit_with_thread(code, OPCODE_LOAD, to, SIB_NO_INDEX, offset);
}

void emit_store_in_thread(uint8_t **restrict code, enum machine_register from, uint32_t offset)
{
    emit_with_thread(code, OPCODE_STORE, from, SIB_NO_INDEX, offset);
}

void emit_load_from_table(uint8_t **restrict code, enum machine_register to,
                          enum machine_register index, uint32_t offset)
{
    emit_with_thread(code, OPCODE_LOAD, to, index, offset);
}

void emit_push_from_table(uint8_t **restrict code, enum machine_register index, uint32_t offset)
{
    emit_with_thread(code, OPCODE_GROUP_5, GROUP_5_PUSH, index, offset);
}

void emit_jump_through_table(uint8_t **restrict code, enum machine_register index, uint32_t offset)
{
    emit_with_thread(code, OPCODE_GROUP_5, GROUP_5_JUMP, index, offset);
}

void emit_jump_through_thread(uint8_t **restrict code, uint32_t offset)
{
    emit_with_thread(code, OPCODE_GROUP_5, GROUP_5_JUMP, SIB_NO_INDEX, offset);
}

void emit_increment_in_thread(uint8_t **code, uint32_t offset)
{
    emit_byte(code, PREFIX_GS);
    emit_wide_opcode(code, OPCODE_GROUP_5, RAX, RAX, RAX);
    emit_byte(code, pack_fields(MODE_NO_DISPLACEMENT, GROUP_5_INCREMENT, RM_HAS_SIB));
    emit_byte(code, pack_fields(SCALE_1, SIB_NO_INDEX, SIB_NO_BASE));
    emit_32_bits(code, offset);
}

void emit_compare_with_thread(uint8_t **code, enum machine_register name, uint32_t offset)
{
    emit_with_thread(code, OPCODE_COMPARE, name, SIB_NO_INDEX, offset);
}

void emit_store_at_gs(uint8_t **restrict code, enum machine_register from,
                      enum machine_register base, int8_t offset)
{
    emit_byte(code, PREFIX_GS);
    emit_with_base(code, OPCODE_STORE, from, base, offset);
}

void emit_store_32_bits_at_gs(uint8_t **restrict code, uint32_t value, enum machine_register base,
                              int8_t offset)
{
    ASSERT(base < R8 && base != RSP);
    emit_byte(code, PREFIX_GS);
    emit_byte(code, OPCODE_STORE_CONSTANT);
    emit_byte(code, pack_fields(MODE_DISPLACEMENT_8, 0, base));
    emit_byte(code, (uint32_t)offset);
    emit_32_bits(code, value);
}

static void emit_swap_bytes(uint8_t **code, enum machine_register name)
{
    emit_byte(code, REX | REX_W | extension(name, REX_B));
    emit_byte(code, OPCODE_ESCAPE);
    emit_byte(code, OPCODE_SWAP_BYTES + name % 8);
}

/* A shift would change the flags. */
void emit_keep_top_byte_of_rcx(uint8_t **code)
{
    emit_swap_bytes(code, RCX);
    emit_widen(code, OPCODE_WIDEN_BYTE, RCX, MODE_REGISTER, RCX);
}

void emit_test_at_least(uint8_t **code, enum machine_register address, uint64_t bound)
{
    emit_load_constant(code, RCX, -bound);
    emit_add(code, RCX, address);
    emit_keep_top_byte_of_rcx(code);
}

void emit_test_below(uint8_t **code, enum machine_register address, uint64_t bound)
{
    emit_load_constant(code, RCX, -bound);
    emit_add(code, RCX, address);
    emit_wide_opcode(code, OPCODE_GROUP_3, RAX, RAX, RCX);
    emit_byte(code, pack_fields(MODE_REGISTER, GROUP_3_NOT, RCX));
    emit_keep_top_byte_of_rcx(code);
}

void emit_jump_to_register(uint8_t **restrict code, enum machine_register target)
{
    if (target >= R8)
        emit_byte(code, REX | REX_B);
    emit_byte(code, OPCODE_GROUP_5);
    emit_byte(code, pack_fields(MODE_REGISTER, GROUP_5_JUMP, target));
}

static void emit_relative_to_rip(uint8_t **restrict code, uint32_t operation, const uint8_t *place)
{
    emit_byte(code, OPCODE_GROUP_5);
    emit_byte(code, pack_fields(MODE_NO_DISPLACEMENT, operation, RM_RELATIVE_TO_RIP));
    emit_32_bits(code, (uint32_t)(place - (*code + sizeof(uint32_t))));
}

void emit_push_from(uint8_t **restrict code, const uint8_t *place)
{
    emit_relative_to_rip(code, GROUP_5_PUSH, place);
}

void emit_jump_through(uint8_t **restrict code, const uint8_t *place)
{
    emit_relative_to_rip(code, GROUP_5_JUMP, place);
}

void emit_nothing(uint8_t **restrict code)
{
    emit_byte(code, OPCODE_NOTHING);
}

void emit_return(uint8_t **restrict code)
{
    emit_byte(code, OPCODE_RETURN);
}

void emit_jump(uint8_t **restrict code, const uint8_t *target)
{
    emit_byte(code, OPCODE_JUMP);
    emit_32_bits(code, (uint32_t)(target - (*code + sizeof(uint32_t))));
}

/* The jump's opcode serves as the nop's SIB byte, and its displacement as the nop's. */
const uint8_t *emit_hidden_jump(uint8_t **restrict code, const uint8_t *target)
{
    emit_byte(code, OPCODE_ESCAPE);
    emit_byte(code, OPCODE_LONG_NOTHING);
    emit_byte(code, pack_fields(MODE_DISPLACEMENT_32, 0, RM_HAS_SIB));
    const uint8_t *const jump = *code;
    emit_jump(code, target);
    return jump;
}

/* A store within one cache line is atomic, so prefixes push the displacement off a boundary. */
static void emit_open(uint8_t **restrict code, bool escaped, uint32_t opcode)
{
    while (((uintptr_t)*code + 1 + escaped) % CACHE_LINE > CACHE_LINE - sizeof(uint32_t))
        emit_byte(code, PREFIX_WITHOUT_EFFECT);
    if (escaped)
        emit_byte(code, OPCODE_ESCAPE);
    emit_byte(code, opcode);
    emit_32_bits(code, 0);
}

void emit_open_jump(uint8_t **restrict code)
{
    emit_open(code, false, OPCODE_JUMP);
}

void emit_open_call(uint8_t **restrict code)
{
    emit_open(code, false, OPCODE_CALL);
}

void emit_open_branch(uint8_t **restrict code, uint32_t condition)
{
    emit_open(code, true, OPCODE_BRANCH + condition);
}

void emit_retarget(uint8_t *end, const uint8_t *target)
{
    ASSERT(target - end == (int32_t)(target - end));
    ASSERT((uintptr_t)(end - 1) % CACHE_LINE >= sizeof(uint32_t) - 1);
    __atomic_signal_fence(__ATOMIC_RELEASE); /* the target's code is written first */
    ((volatile unaligned_32 *)end)[-1] = (uint32_t)(target - end);
}

uint8_t *emit_target_of(uint8_t *end)
{
    return end + (int32_t)((const unaligned_32 *)end)[-1];
}

static uint8_t *emit_short_branch(uint8_t **restrict code, uint32_t opcode)
{
    emit_byte(code, opcode);
    emit_byte(code, 0);
    return *code;
}

uint8_t *emit_skip(uint8_t **restrict code)
{
    return emit_short_branch(code, OPCODE_SHORT_JUMP);
}

uint8_t *emit_skip_if_rcx_is_zero(uint8_t **restrict code)
{
    return emit_short_branch(code, OPCODE_JRCXZ);
}

uint8_t *emit_skip_unless_rcx_is_one(uint8_t **restrict code)
{
    return emit_short_branch(code, OPCODE_LOOP);
}

bool emit_reaches_back(uint8_t *const *code, const uint8_t *target)
{
    return target - (*code + SHORT_BRANCH_SIZE) >= INT8_MIN;
}

static void emit_short_branch_back(uint8_t **restrict code, uint32_t opcode, const uint8_t *target)
{
    ASSERT(emit_reaches_back(code, target));
    uint8_t *const end = emit_short_branch(code, opcode);
    end[-1] = (uint8_t)(target - end);
}

void emit_back_unless_rcx_is_one(uint8_t **restrict code, const uint8_t *target)
{
    emit_short_branch_back(code, OPCODE_LOOP, target);
}

void emit_back_if_rcx_is_zero(uint8_t **restrict code, const uint8_t *target)
{
    emit_short_branch_back(code, OPCODE_JRCXZ, target);
}

/* `loop` is one operation on AMD's cores, and microcode on Intel's. */
bool emit_loop_is_fast(void)
{
    static uint32_t vendor;
    if (!vendor)
        __get_cpuid_max(0, &vendor);
    return vendor == signature_AMD_ebx;
}

void emit_land(uint8_t *const *code, uint8_t *skip_end)
{
    ASSERT(*code >= skip_end && *code - skip_end <= INT8_MAX);
    skip_end[-1] = (uint8_t)(*code - skip_end);
}

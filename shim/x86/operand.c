#include "shim/x86/operand.h"

#include <string.h>

/* The second byte of VEX, XOP and EVEX prefixes has R, X and B inverted in its top bits. */
enum { VEX3 = 0xc4, VEX_EXTENSION_SHIFT = 5, VEX_R = 0x80, VEX_MAP_0F = 1 };

/* The REX_X and REX_B bits, however they are encoded. */
static uint32_t extensions_of(const struct instruction *instruction)
{
    const uint8_t *const prefix = instruction->bytes + instruction->shape.encoding_at;
    switch (instruction->shape.encoding) {
    case ENCODING_REX:
        return prefix[0] & (REX_X | REX_B);
    case ENCODING_VEX3_LIKE:
        return ~(uint32_t)prefix[1] >> VEX_EXTENSION_SHIFT & (REX_X | REX_B);
    default:
        return 0;
    }
}

/* Emits all that comes before the ModRM byte, with other REX_X and REX_B bits. */
static void emit_opcode(uint8_t **restrict code, const struct instruction *instruction,
                        uint32_t extensions)
{
    const struct shape *const shape = &instruction->shape;
    const uint8_t *from = instruction->bytes;
    for (; from < instruction->bytes + shape->encoding_at; from++)
        emit_byte(code, *from == PREFIX_GS && shape->uses_gs ? PREFIX_WITHOUT_EFFECT : *from);
    const uint32_t inverted = (~extensions & (REX_X | REX_B)) << VEX_EXTENSION_SHIFT;
    if (shape->encoding == ENCODING_REX) {
        emit_byte(code, (*from++ & ~(uint32_t)(REX_X | REX_B)) | extensions);
    } else if (shape->encoding == ENCODING_VEX3_LIKE) {
        emit_byte(code, from[0]);
        emit_byte(code, (from[1] & ~(uint32_t)((REX_X | REX_B) << VEX_EXTENSION_SHIFT)) | inverted);
        from += 2;
    } else if (extensions && shape->encoding == ENCODING_VEX2) {
        emit_byte(code, VEX3);
        emit_byte(code, (from[1] & VEX_R) | inverted | VEX_MAP_0F);
        emit_byte(code, from[1] & ~(uint32_t)VEX_R);
        from += 2;
    } else if (extensions) {
        emit_byte(code, REX | extensions);
    }
    emit_bytes(code, from, (size_t)(instruction->bytes + shape->modrm_at - from));
}

static void emit_rest(uint8_t **restrict code, const struct instruction *instruction, size_t from)
{
    emit_bytes(code, instruction->bytes + from, instruction->shape.length - from);
}

static uint32_t reg_field(const struct instruction *instruction)
{
    return instruction->bytes[instruction->shape.modrm_at] >> 3 & 7U;
}

static size_t after_rip_displacement(const struct instruction *instruction)
{
    return instruction->shape.modrm_at + 1 + sizeof(int32_t);
}

void operand_emit_at_register(uint8_t **restrict code, const struct instruction *instruction,
                              enum machine_register base)
{
    emit_opcode(code, instruction, base >= R8 ? REX_B : 0);
    emit_byte(code, pack_fields(MODE_NO_DISPLACEMENT, reg_field(instruction), base));
    emit_rest(code, instruction, after_rip_displacement(instruction));
}

bool operand_emit_at_address(uint8_t **restrict code, const struct instruction *instruction,
                             uintptr_t address)
{
    if (address > INT32_MAX || instruction->shape.length == LONGEST_INSTRUCTION)
        return false;
    emit_opcode(code, instruction, 0);
    emit_byte(code, pack_fields(MODE_NO_DISPLACEMENT, reg_field(instruction), RM_HAS_SIB));
    emit_byte(code, pack_fields(0, SIB_NO_INDEX, SIB_NO_BASE));
    emit_32_bits(code, (uint32_t)address);
    emit_rest(code, instruction, after_rip_displacement(instruction));
    return true;
}

void operand_emit_without_gs(uint8_t **restrict code, const struct instruction *instruction,
                             enum machine_register base)
{
    const uint8_t *const modrm = instruction->bytes + instruction->shape.modrm_at;
    const uint32_t extensions = extensions_of(instruction);
    const bool has_sib = (*modrm & 7) == RM_HAS_SIB;
    const uint32_t old_base = modrm[has_sib] & 7U;
    uint32_t mode = *modrm >> 6;
    if (mode == MODE_NO_DISPLACEMENT && old_base == SIB_NO_BASE)
        mode = MODE_DISPLACEMENT_32;
    else
        emit_add(code, base, old_base | (extensions & REX_B ? 8 : 0));
    emit_opcode(code, instruction, extensions & REX_X);
    emit_byte(code, pack_fields(mode, reg_field(instruction), has_sib ? RM_HAS_SIB : base));
    if (has_sib)
        emit_byte(code, (modrm[1] & ~7U) | base);
    emit_rest(code, instruction, instruction->shape.modrm_at + 1U + has_sib);
}

enum machine_register operand_register(const struct instruction *instruction)
{
    const bool extended = instruction->shape.encoding == ENCODING_REX &&
                          instruction->bytes[instruction->shape.encoding_at] & REX_R;
    return reg_field(instruction) | (extended ? 8 : 0);
}

struct instruction operand_make_load(const struct instruction *branch, enum machine_register to,
                                     uint8_t storage[LONGEST_INSTRUCTION])
{
    struct instruction load = {branch->shape, storage};
    const uint8_t *const modrm = branch->bytes + branch->shape.modrm_at;
    uint8_t *code = storage;
    if (branch->shape.uses_gs)
        emit_byte(&code, PREFIX_GS);
    else if (memchr(branch->bytes, PREFIX_FS, branch->shape.encoding_at))
        emit_byte(&code, PREFIX_FS);
    if (memchr(branch->bytes, PREFIX_ADDRESS_SIZE, branch->shape.encoding_at))
        emit_byte(&code, PREFIX_ADDRESS_SIZE);
    load.shape.encoding = ENCODING_REX;
    load.shape.encoding_at = (uint8_t)(code - storage);
    emit_byte(&code, REX | REX_W | (to >= R8 ? REX_R : 0) | extensions_of(branch));
    emit_byte(&code, OPCODE_LOAD);
    load.shape.modrm_at = (uint8_t)(code - storage);
    emit_byte(&code, pack_fields(*modrm >> 6, to, *modrm));
    emit_rest(&code, branch, branch->shape.modrm_at + 1U);
    load.shape.length = (uint8_t)(code - storage);
    return load;
}

/* An instruction with a memory operand never uses all of these: a RIP-relative one names two
 * registers at most, and those with a base and an index that also name two are VEX forms, for
 * which rcx and rdx are never implicit. */
enum machine_register operand_spare_register(const struct shape *shape)
{
    static const enum machine_register candidates[] = {RSI, RDI, RBX, RDX};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (!(shape->used & 1U << candidates[i]))
            return candidates[i];
    return RCX;
}

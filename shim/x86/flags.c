#include "shim/x86/flags.h"

#include "shim/x86/emit.h"

enum { PREFIX_OPERAND_SIZE = 0x66 };

/* The eight operations from `add` to `cmp`, of which `adc` and `sbb` read the carry. */
static bool ignores_carry(uint32_t operation)
{
    return operation != 2 && operation != 3;
}

/* From its opcode on. */
static bool overwrites_flags(const uint8_t *instruction)
{
    const uint8_t opcode = instruction[0];
    const bool has_register = instruction[1] >> 6 == MODE_REGISTER;
    const uint32_t operation = instruction[1] >> 3 & 7;
    switch (opcode) {
    case 0x80: /* the eight, with an immediate */
    case 0x81:
    case 0x83:
        return has_register && ignores_carry(operation);
    case 0x84: /* test */
    case 0x85:
        return has_register;
    case 0xa8: /* test, on the accumulator */
    case 0xa9:
        return true;
    case 0xf6: /* test and neg */
    case 0xf7:
        return has_register && (operation == 0 || operation == 3);
    case 0xfe: /* inc and dec */
    case 0xff:
        return has_register && operation <= 1;
    default: /* the eight have four forms with ModRM, and two on the accumulator */
        return opcode < REX && ignores_carry(opcode >> 3) &&
               (opcode % 8 < 4 ? has_register : opcode % 8 < 6);
    }
}

enum flags_overwritten flags_overwritten_by(const uint8_t *instruction)
{
    instruction += *instruction == PREFIX_OPERAND_SIZE;
    instruction += (*instruction & 0xf0) == REX;
    const bool keeps_carry = *instruction >= 0xfe;
    return !overwrites_flags(instruction) ? FLAGS_LIVE
           : keeps_carry                  ? FLAGS_OF_INCREMENT
                                          : FLAGS_OF_COMPARISON;
}

#include "shim/x86/flags.h"

#include "shim/x86/emit.h"

enum { PREFIX_OPERAND_SIZE = 0x66 };

/* The eight operations from `add` to `cmp`, of which `adc` and `sbb` read the carry. */
static bool ignores_carry(uint32_t operation)
{
    return operation != 2 && operation != 3;
}

static enum flags_overwritten all_if(bool overwritten)
{
    return overwritten ? FLAGS_OF_COMPARISON : FLAGS_LIVE;
}

enum flags_overwritten flags_overwritten_by(const uint8_t *instruction)
{
    instruction += *instruction == PREFIX_OPERAND_SIZE;
    instruction += (*instruction & 0xf0) == REX;
    const uint8_t opcode = instruction[0];
    const bool has_register = instruction[1] >> 6 == MODE_REGISTER;
    const uint32_t operation = instruction[1] >> 3 & 7;
    switch (opcode) {
    case 0x80: /* the eight, with an immediate */
    case 0x81:
    case 0x83:
        return all_if(has_register && ignores_carry(operation));
    case 0x84: /* test */
    case 0x85:
        return all_if(has_register);
    case 0xa8: /* test, on the accumulator */
    case 0xa9:
        return FLAGS_OF_COMPARISON;
    case 0xf6: /* test and neg */
    case 0xf7:
        return all_if(has_register && (operation == 0 || operation == 3));
    case 0xfe: /* inc and dec, which keep the carry */
    case 0xff:
        return has_register && operation <= 1 ? FLAGS_OF_INCREMENT : FLAGS_LIVE;
    default: /* the eight have four forms with ModRM, and two on the accumulator */
        return all_if(opcode < REX && ignores_carry(opcode >> 3) &&
                      (opcode % 8 < 4 ? has_register : opcode % 8 < 6));
    }
}

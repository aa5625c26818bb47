/* Copying an instruction with its memory operand changed. */
#ifndef SHIM_X86_OPERAND_H
#define SHIM_X86_OPERAND_H

#include "shim/x86/decode.h"
#include "shim/x86/emit.h"

struct instruction {
    struct shape shape;
    const uint8_t *bytes;
};

/* For a RIP-relative operand: [base] in its place. A base from r8 up needs an instruction that
 * names no high byte. */
void operand_emit_at_register(uint8_t **code, const struct instruction *instruction,
                              enum machine_register base);

/* For a RIP-relative operand: an absolute address in its place, if that can be encoded. */
bool operand_emit_at_address(uint8_t **code, const struct instruction *instruction,
                             uintptr_t address);

/* For an operand relative to GS. `base`, a register below r8, holds the program's GS base. The
 * operand's own base is added to it, and it takes the place of both. */
void operand_emit_without_gs(uint8_t **code, const struct instruction *instruction,
                             enum machine_register base);

/* Whether the ModRM byte's r/m field names a register, and not memory. */
static inline bool operand_is_register(const struct instruction *instruction)
{
    return instruction->bytes[instruction->shape.modrm_at] >> 6 == MODE_REGISTER;
}

/* The register that the ModRM byte's reg field names. */
enum machine_register operand_register(const struct instruction *instruction);

/* Makes, in `storage`, a 64-bit load into `to` from the operand of an indirect branch. */
struct instruction operand_make_load(const struct instruction *branch, enum machine_register to,
                                     uint8_t storage[LONGEST_INSTRUCTION]);

/* A register from rbx to rdi that the instruction does not use. */
enum machine_register operand_spare_register(const struct shape *shape);

#endif

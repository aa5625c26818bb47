/* The machine instructions that the translator adds. They keep the flags.
 * Each function writes at *code and moves it on. */
#ifndef SHIM_X86_EMIT_H
#define SHIM_X86_EMIT_H

#include "shim/x86/registers.h"

#include <stddef.h>

enum {
    THREAD_ACCESS_SIZE = 9, /* of a load from the thread's state, or a store to it */
    CONDITION_MASK = 0x0f,
    CONDITION_NOT_LESS = 0x0d,
};

enum encoding_part {
    PREFIX_GS = 0x65,
    PREFIX_FS = 0x64,
    PREFIX_ADDRESS_SIZE = 0x67,
    PREFIX_WITHOUT_EFFECT = 0x3e, /* the DS segment */
    REX = 0x40,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
    OPCODE_LOAD = 0x8b,
    OPCODE_HALT = 0xf4,
    RM_HAS_SIB = 4,
    RM_RELATIVE_TO_RIP = 5,
    SIB_NO_INDEX = 4,
    SIB_NO_BASE = 5, /* with MODE_NO_DISPLACEMENT; a 32-bit displacement follows all the same */
};

enum modrm_mode { MODE_NO_DISPLACEMENT, MODE_DISPLACEMENT_8, MODE_DISPLACEMENT_32, MODE_REGISTER };

/* The ModRM and SIB bytes have the same three fields. */
static inline uint8_t pack_fields(uint32_t high, uint32_t middle, uint32_t low)
{
    return (uint8_t)(high << 6 | (middle & 7) << 3 | (low & 7));
}

void emit_byte(uint8_t **code, uint32_t byte);
void emit_32_bits(uint8_t **code, uint32_t value);
void emit_bytes(uint8_t **code, const uint8_t *bytes, size_t size);

void emit_move(uint8_t **code, enum machine_register to, enum machine_register from);
void emit_load_constant(uint8_t **code, enum machine_register to, uint64_t value);
void emit_add_constant(uint8_t **code, enum machine_register to, int32_t value);
/* to += other. `to` cannot be rsp. */
void emit_add(uint8_t **code, enum machine_register to, enum machine_register other);
void emit_add_with_offset(uint8_t **code, enum machine_register to, enum machine_register other,
                          int8_t offset);
/* The low 16 bits of a target are its index into a first table of targets. */
void emit_index_of_target(uint8_t **code, enum machine_register to, enum machine_register target);
/* rcx = the 1, 2, 4 or 8 bytes at r10. */
void emit_load_at_r10(uint8_t **code, size_t size);

void emit_load_from_stack(uint8_t **code, enum machine_register to);
void emit_store_on_stack(uint8_t **code, enum machine_register from, int8_t offset);
void emit_pop(uint8_t **code, enum machine_register to);

/* These address the thread's state, at GS + `offset`. The table forms add `index` times 8. */
void emit_load_from_thread(uint8_t **code, enum machine_register to, uint32_t offset);
void emit_store_in_thread(uint8_t **code, enum machine_register from, uint32_t offset);
void emit_load_from_table(uint8_t **code, enum machine_register to, enum machine_register index,
                          uint32_t offset);
void emit_push_from_table(uint8_t **code, enum machine_register index, uint32_t offset);
void emit_jump_through_table(uint8_t **code, enum machine_register index, uint32_t offset);
void emit_jump_through_thread(uint8_t **code, uint32_t offset);

/* The exceptions: these change the flags. See flags.h. */
void emit_increment_in_thread(uint8_t **code, uint32_t offset);
void emit_compare_with_thread(uint8_t **code, enum machine_register name, uint32_t offset);

/* Stores at GS + `base` + `offset`. */
void emit_store_at_gs(uint8_t **code, enum machine_register from, enum machine_register base,
                      int8_t offset);
void emit_store_32_bits_at_gs(uint8_t **code, uint32_t value, enum machine_register base,
                              int8_t offset);
/* Leaves only the top byte of rcx, so that rcx is zero if it was not negative or huge. */
void emit_keep_top_byte_of_rcx(uint8_t **code);

/* These leave rcx zero if the address in another register compares so with the bound. */
void emit_test_at_least(uint8_t **code, enum machine_register address, uint64_t bound);
void emit_test_below(uint8_t **code, enum machine_register address, uint64_t bound);

void emit_jump_to_register(uint8_t **code, enum machine_register target);
/* The word at `place` is reached relative to RIP. */
void emit_push_from(uint8_t **code, const uint8_t *place);
void emit_jump_through(uint8_t **code, const uint8_t *place);
void emit_nothing(uint8_t **code);
void emit_return(uint8_t **code);
void emit_jump(uint8_t **code, const uint8_t *target);
/* A nop that has a jump inside it, for short branches to go to. Returns where the jump is. */
const uint8_t *emit_hidden_jump(uint8_t **code, const uint8_t *target);

/* Branches whose target is set afterwards, and can be changed while other threads run them. */
void emit_open_jump(uint8_t **code);
void emit_open_call(uint8_t **code);
void emit_open_branch(uint8_t **code, uint32_t condition);
/* `end` is where the branch ends. */
void emit_retarget(uint8_t *end, const uint8_t *target);
uint8_t *emit_target_of(uint8_t *end);

/* Short forward branches. Each returns its end, for emit_land to point at the present place. */
uint8_t *emit_skip(uint8_t **code);
uint8_t *emit_skip_if_rcx_is_zero(uint8_t **code);
/* By `loop`, which also takes one off rcx. */
uint8_t *emit_skip_unless_rcx_is_one(uint8_t **code);
bool emit_loop_is_fast(void);
void emit_land(uint8_t *const *code, uint8_t *skip_end);

/* Short branches to code that has been emitted, and whether one would reach it from here. */
void emit_back_unless_rcx_is_one(uint8_t **code, const uint8_t *target);
void emit_back_if_rcx_is_zero(uint8_t **code, const uint8_t *target);
bool emit_reaches_back(uint8_t *const *code, const uint8_t *target);

#endif

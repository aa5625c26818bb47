/* From bytes to whole shapes. For the common instructions, see also common_forms.h. */
#ifndef SHIM_X86_DECODE_H
#define SHIM_X86_DECODE_H

#include "shim/x86/shape.h"

/* These return NULL, or why the decoder cannot be had. Starting leaves some work, and so some
 * reasons, to the first `decode`, which many a process never needs. The check does that work now.
 */
const char *decode_start(void);
const char *decode_check(void);

/* From now on, instructions of this kind are decoded as plain ones. */
void decode_as_plain(enum instruction_kind kind);
/* The opposite, before any such instruction is decoded. At first `pause` and client requests are
 * plain. */
void decode_as_special(enum instruction_kind kind);
/* The set of kinds that are decoded as plain. */
uint32_t decode_plain_kinds(void);

/* Reads no more than `available` bytes. Not for two threads at once. */
enum decode_result decode(const uint8_t *bytes, size_t available, struct shape *shape);

/* The target of a direct branch, and the address that a RIP-relative operand means. */
uintptr_t decode_branch_target(const struct shape *shape, const uint8_t *bytes, uintptr_t pc);
uintptr_t decode_operand_address(const struct shape *shape, const uint8_t *bytes, uintptr_t pc);

/* How far a return moves the stack pointer, the return address included. */
uint32_t decode_bytes_popped(const struct shape *shape, const uint8_t *bytes);

/* The register that the ModRM byte's r/m field names. */
uint32_t decode_rm_register(const struct shape *shape, const uint8_t *bytes);

#endif

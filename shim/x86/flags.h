/* Where the translator may add an instruction that changes the flags. */
#ifndef SHIM_X86_FLAGS_H
#define SHIM_X86_FLAGS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a valid instruction sets every flag that `inc` does, reads none, and cannot fault. If so,
 * an `inc` just before it leaves no trace. Only the common ones are recognised. */
bool flags_are_overwritten_by(const uint8_t *instruction);

#endif

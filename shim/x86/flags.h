/* Where the translator may add an instruction that changes the flags. */
#ifndef SHIM_X86_FLAGS_H
#define SHIM_X86_FLAGS_H

#include <stdint.h>

/* Each includes those before it. */
enum flags_overwritten { FLAGS_LIVE, FLAGS_OF_INCREMENT, FLAGS_OF_COMPARISON };

/* The flags that a valid instruction sets, if it reads none and cannot fault. An `inc`, or for the
 * last a `cmp`, then leaves no trace just before it. Only the common ones are recognised. */
enum flags_overwritten flags_overwritten_by(const uint8_t *instruction);

#endif

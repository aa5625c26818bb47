/* Decoding the instructions that compilers use most, by table.
 *
 * A call of Zydis takes a hundred times as long as this, and a short run would spend a fifth of its
 * time there. The tests compare the two on every encoding that the table accepts. */
#ifndef SHIM_X86_COMMON_FORMS_H
#define SHIM_X86_COMMON_FORMS_H

#include "shim/x86/shape.h"

enum { COMMON_FORM_BYTES_READ = 8 };

/* False if the instruction is not among them. It may be longer than the bytes that are read. */
bool common_forms_decode(const uint8_t bytes[COMMON_FORM_BYTES_READ], struct shape *shape);

#endif

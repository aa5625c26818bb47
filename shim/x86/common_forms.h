/* A table of the instructions that compilers use most, which tells just enough to translate them.
 *
 * A short run translates half a million instructions, and Zydis would take longer over them than
 * the program does. The tests compare the two on every encoding that the table accepts. */
#ifndef SHIM_X86_COMMON_FORMS_H
#define SHIM_X86_COMMON_FORMS_H

#include "shim/x86/shape.h"

enum { COMMON_FORM_BYTES_READ = 8 };

void common_forms_start(void);

/* Accepts direct branches, plain returns, and instructions that run the same anywhere and name
 * neither r10 nor r11. Of their shape it fills in only the length, the kind, the immediate and
 * `writes_memory`. An instruction may be longer than the bytes that are read. */
bool common_forms_skim(const uint8_t bytes[COMMON_FORM_BYTES_READ], struct shape *shape);

#endif

/* A table of the instructions that compilers use most, which tells just enough to translate them.
 *
 * A short run translates half a million instructions, and Zydis would take longer over them than
 * the program does. The tests compare the two on every encoding that the table accepts. */
#ifndef SHIM_X86_COMMON_FORMS_H
#define SHIM_X86_COMMON_FORMS_H

#include "shim/x86/shape.h"

enum { COMMON_FORM_BYTES_READ = 8 };

void common_forms_start(void);

/* The same as in struct shape. It is returned in two registers. */
struct skimmed {
    size_t length; /* 0 if the table does not have the instruction */
    uint8_t kind;
    uint8_t immediate_size; /* the immediate comes last */
    bool writes_memory;
};

/* Accepts direct branches, plain returns, and instructions that run the same anywhere and name
 * neither r10 nor r11. An instruction may be longer than the bytes that are read. */
struct skimmed common_forms_skim(const uint8_t bytes[COMMON_FORM_BYTES_READ]);

#endif

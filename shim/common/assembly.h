/* For assembly files: `function NAME` and `end NAME` enclose a function that is private to the
 * shim. */
#ifndef SHIM_COMMON_ASSEMBLY_H
#define SHIM_COMMON_ASSEMBLY_H

/* clang-format off */
.macro function name
        .balign 16
        .globl \name
        .hidden \name
        .type \name, %function
\name:
        .cfi_startproc
.endm

.macro end name
        .cfi_endproc
        .size \name, . - \name
.endm
/* clang-format on */

#endif

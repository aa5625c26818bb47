/* For assembly. A register's number is part of the mrs that reads it, so each has a stub. */
#ifndef SHIM_PMU_REGISTERS_AARCH64_H
#define SHIM_PMU_REGISTERS_AARCH64_H

#define STUB_STEPS 3
#define STUB_SHIFT 4

/* clang-format off */
/* Reads the register of page index x2 into x2. Uses x16 and x17. */
.macro read_register
    adr x16, register_stubs - (1 << STUB_SHIFT)
    add x16, x16, x2, lsl STUB_SHIFT
    adr x17, . + 8
    br x16
.endm
/* clang-format on */

#endif

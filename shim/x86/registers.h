/* The general registers and flags of x86-64. */
#ifndef SHIM_X86_REGISTERS_H
#define SHIM_X86_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

/* In the order of their encodings. */
enum machine_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
};

enum { REGISTER_COUNT = R15 + 1 };

enum processor_flag {
    FLAG_CARRY = 1 << 0,
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16,
    FLAG_ALIGNMENT_CHECK = 1 << 18,
    FLAGS_ARITHMETIC = 0x8d5,
};

/* Whether the CPU accepts the address at all: its top 17 bits are equal. */
static inline bool is_canonical(uint64_t address)
{
    return (uint64_t)((int64_t)(address << 16) >> 16) == address;
}

#endif

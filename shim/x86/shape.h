/* What the translator needs to know of an instruction. */
#ifndef SHIM_X86_SHAPE_H
#define SHIM_X86_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_INSTRUCTION = 15, SYSTEM_CALL_LENGTH = 2 };

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_NOTHING,   /* counted, but not worth copying */
    INSTRUCTION_POP_FLAGS, /* plain, but it may set the trap flag */
    INSTRUCTION_BRANCH,    /* jcc */
    INSTRUCTION_LOOP,      /* loop and jrcxz, which have only a short form */
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_RETURN,
    INSTRUCTION_HALT, /* plain, but always faults */
    INSTRUCTION_SYSTEM_CALL,
    INSTRUCTION_READ_GS_BASE,
    INSTRUCTION_WRITE_GS_BASE,
    INSTRUCTION_LOAD_GS, /* from a register */
    INSTRUCTION_POP_GS,
    INSTRUCTION_RDRAND,
    INSTRUCTION_RDSEED,
    /* In the order of enum query_kind. */
    INSTRUCTION_CPUID,
    INSTRUCTION_RDTSC,
    INSTRUCTION_RDTSCP,
    INSTRUCTION_XGETBV,
    INSTRUCTION_RDPID,
    INSTRUCTION_PAUSE,
    INSTRUCTION_CLIENT_REQUEST, /* xchg rbx, rbx, which may end one of Valgrind's */
    INSTRUCTION_UNSUPPORTED,
};

/* Sets of kinds, for shape_is_in. */
enum instruction_kinds {
    KINDS_CALL = 1 << INSTRUCTION_CALL | 1 << INSTRUCTION_INDIRECT_CALL,
    KINDS_INDIRECT = 1 << INSTRUCTION_INDIRECT_CALL | 1 << INSTRUCTION_INDIRECT_JUMP,
    KINDS_DIRECT_JUMP = 1 << INSTRUCTION_BRANCH | 1 << INSTRUCTION_LOOP | 1 << INSTRUCTION_JUMP,
    /* Control never goes on to the next instruction. */
    KINDS_NO_FALL_THROUGH =
        1 << INSTRUCTION_JUMP | 1 << INSTRUCTION_INDIRECT_JUMP | 1 << INSTRUCTION_RETURN,
    KINDS_BRANCH = KINDS_CALL | KINDS_DIRECT_JUMP | KINDS_NO_FALL_THROUGH,
    KINDS_GS = 1 << INSTRUCTION_READ_GS_BASE | 1 << INSTRUCTION_WRITE_GS_BASE |
               1 << INSTRUCTION_LOAD_GS | 1 << INSTRUCTION_POP_GS,
    KINDS_RANDOM = 1 << INSTRUCTION_RDRAND | 1 << INSTRUCTION_RDSEED,
    KINDS_QUERY = 1 << INSTRUCTION_CPUID | 1 << INSTRUCTION_RDTSC | 1 << INSTRUCTION_RDTSCP |
                  1 << INSTRUCTION_XGETBV | 1 << INSTRUCTION_RDPID,
};

enum instruction_encoding { ENCODING_LEGACY, ENCODING_REX, ENCODING_VEX2, ENCODING_VEX3_LIKE };

/* All that is the same for instructions that differ only in displacement and immediate. */
struct shape {
    uint8_t length;
    uint8_t kind;         /* enum instruction_kind */
    uint8_t encoding;     /* enum instruction_encoding */
    uint8_t encoding_at;  /* offset of the REX or VEX prefix, or of where a REX prefix would go */
    uint8_t modrm_at;     /* 0 if there is none */
    uint8_t immediate_at; /* for a direct branch, its displacement */
    uint8_t immediate_size;
    uint8_t operand_size; /* in bytes; for KINDS_GS and KINDS_RANDOM only */
    uint16_t used;        /* a bit for each general register that it reads or writes */
    uint16_t written;
    bool rip_relative : 1;
    bool uses_gs : 1;   /* its memory operand is relative to GS */
    bool high_byte : 1; /* it names ah, ch, dh or bh, which rules out a REX prefix */
    bool writes_memory : 1;
    bool loads_address : 1; /* a 64-bit lea */
};

enum decode_result { DECODE_DONE, DECODE_CUT_SHORT, DECODE_TOO_LONG, DECODE_INVALID };

static inline bool shape_is_in(const struct shape *shape, uint32_t kinds)
{
    return kinds >> shape->kind & 1;
}

#endif

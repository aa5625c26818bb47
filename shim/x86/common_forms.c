#include "shim/x86/common_forms.h"

#include "shim/x86/emit.h"

enum prefix { NO_PREFIX, WORD_PREFIX, FS_PREFIX, F2_PREFIX, F3_PREFIX };

enum prefixes {
    BARE = 1 << NO_PREFIX,
    INTEGER = BARE | 1 << WORD_PREFIX | 1 << FS_PREFIX,
    PACKED = BARE | 1 << WORD_PREFIX,
    PACKED_OR_SCALAR = PACKED | 1 << F2_PREFIX | 1 << F3_PREFIX,
    PACKED_INTEGER = 1 << WORD_PREFIX,
    WHOLE_VECTOR = 1 << WORD_PREFIX | 1 << F3_PREFIX,
};

/* What an instruction does with the two fields of its ModRM byte, and so on. A register in r/m that
 * is not read or written here is a vector register. */
enum trait {
    MODRM = 1 << 0,
    READS_REG = 1 << 1 | MODRM,
    WRITES_REG = 1 << 2 | READS_REG,
    READS_RM = 1 << 3 | MODRM,
    STORES = 1 << 4 | MODRM,
    WRITES_RM = READS_RM | STORES,
    BYTE_REG = 1 << 5,
    BYTE_RM = 1 << 6,
    BYTES = BYTE_REG | BYTE_RM,
    READS_NAMED = 1 << 7, /* the register in the opcode's low bits */
    WRITES_NAMED = 1 << 8 | READS_NAMED,
    PUSHES = 1 << 9,
    ONLY_ADDRESS = 1 << 10,
};

enum immediate { NO_IMMEDIATE, BYTE, WORD_OR_LONG, ANY_WIDTH, IMMEDIATE_KINDS };

struct form {
    uint8_t prefixes; /* that it may have; none for an instruction that is left to Zydis */
    uint8_t immediate;
    uint16_t traits;
    uint8_t kind;
    /* Registers that it does not name; none is above rdi. */
    uint8_t used;
    uint8_t written;
    uint8_t group; /* if the reg field completes the opcode, which eight forms to choose from */
};

enum {
    AX = 1 << RAX,
    CX = 1 << RCX,
    DX = 1 << RDX,
    SP = 1 << RSP,
    ESCAPE = 0x0f,
    ESCAPED = 0x100, /* where the forms of two-byte opcodes start */
    FIELD_MASK = 7,
    GROUP_SIZE = 8,
};

enum group {
    ARITHMETIC_8 = 2 * ESCAPED / GROUP_SIZE,
    ARITHMETIC,
    ARITHMETIC_SHORT,
    SHIFT,
    SHIFT_BY_ONE,
    SHIFT_BY_CL,
    STORE_8,
    STORE,
    UNARY_8,
    UNARY,
    STEP_OR_BRANCH,
    NOTHING,
    GROUPS_END,
};

/* clang-format off */
#define IN(group, field) ((group) * GROUP_SIZE + (field))

/* An operation's six opcodes. */
#define ARITHMETIC_FORMS(first, to_rm, to_reg, to_ax)                                              \
    [(first) + 0] = {INTEGER, .traits = (to_rm) | READS_REG | BYTES},                              \
    [(first) + 1] = {INTEGER, .traits = (to_rm) | READS_REG},                                      \
    [(first) + 2] = {INTEGER, .traits = (to_reg) | READS_RM | BYTES},                              \
    [(first) + 3] = {INTEGER, .traits = (to_reg) | READS_RM},                                      \
    [(first) + 4] = {INTEGER, BYTE, .used = AX, .written = (to_ax)},                               \
    [(first) + 5] = {INTEGER, WORD_OR_LONG, .used = AX, .written = (to_ax)}
#define CHANGING(first) ARITHMETIC_FORMS(first, WRITES_RM, WRITES_REG, AX)

/* The last of the eight is cmp. */
#define WITH_IMMEDIATE(group, size, width)                                                         \
    [IN(group, 0) ... IN(group, 6)] = {INTEGER, size, WRITES_RM | (width)},                        \
    [IN(group, 7)] = {INTEGER, size, READS_RM | (width)}

#define ON_STACK .used = SP, .written = SP

static const struct form forms[GROUPS_END * GROUP_SIZE] = {
    CHANGING(0x00), CHANGING(0x08), CHANGING(0x10), CHANGING(0x18),      /* add, or, adc, sbb */
    CHANGING(0x20), CHANGING(0x28), CHANGING(0x30),                      /* and, sub, xor */
    ARITHMETIC_FORMS(0x38, READS_RM, READS_REG, 0),                      /* cmp */
    [0x50 ... 0x57] = {BARE, .traits = READS_NAMED | PUSHES, ON_STACK},  /* push */
    [0x58 ... 0x5f] = {BARE, .traits = WRITES_NAMED, ON_STACK},          /* pop */
    [0x63] = {INTEGER, .traits = WRITES_REG | READS_RM},                 /* movsxd */
    [0x68] = {BARE, WORD_OR_LONG, PUSHES, ON_STACK},                     /* push */
    [0x69] = {INTEGER, WORD_OR_LONG, WRITES_REG | READS_RM},             /* imul */
    [0x6a] = {BARE, BYTE, PUSHES, ON_STACK},                             /* push */
    [0x6b] = {INTEGER, BYTE, WRITES_REG | READS_RM},                     /* imul */
    [0x70 ... 0x7f] = {BARE, BYTE, .kind = INSTRUCTION_BRANCH},
    [0x80] = {.group = ARITHMETIC_8}, WITH_IMMEDIATE(ARITHMETIC_8, BYTE, BYTE_RM),
    [0x81] = {.group = ARITHMETIC}, WITH_IMMEDIATE(ARITHMETIC, WORD_OR_LONG, 0),
    [0x83] = {.group = ARITHMETIC_SHORT}, WITH_IMMEDIATE(ARITHMETIC_SHORT, BYTE, 0),
    [0x84] = {INTEGER, .traits = READS_REG | READS_RM | BYTES},          /* test */
    [0x85] = {INTEGER, .traits = READS_REG | READS_RM},
    [0x88] = {INTEGER, .traits = WRITES_RM | READS_REG | BYTES},         /* mov */
    [0x89] = {INTEGER, .traits = WRITES_RM | READS_REG},
    [0x8a] = {INTEGER, .traits = WRITES_REG | READS_RM | BYTES},
    [0x8b] = {INTEGER, .traits = WRITES_REG | READS_RM},
    [0x8d] = {BARE, .traits = WRITES_REG | ONLY_ADDRESS},                /* lea */
    [0xa8] = {INTEGER, BYTE, .used = AX},                                /* test */
    [0xa9] = {INTEGER, WORD_OR_LONG, .used = AX},
    [0xb8 ... 0xbf] = {INTEGER, ANY_WIDTH, WRITES_NAMED},                /* mov */
    [0xc1] = {.group = SHIFT},
    [IN(SHIFT, 0) ... IN(SHIFT, 7)] = {INTEGER, BYTE, WRITES_RM},
    [0xc3] = {BARE, .kind = INSTRUCTION_RETURN, ON_STACK},
    [0xc6] = {.group = STORE_8}, [IN(STORE_8, 0)] = {INTEGER, BYTE, WRITES_RM | BYTE_RM},
    [0xc7] = {.group = STORE}, [IN(STORE, 0)] = {INTEGER, WORD_OR_LONG, WRITES_RM},
    [0xd1] = {.group = SHIFT_BY_ONE},
    [IN(SHIFT_BY_ONE, 0) ... IN(SHIFT_BY_ONE, 7)] = {INTEGER, .traits = WRITES_RM},
    [0xd3] = {.group = SHIFT_BY_CL},
    [IN(SHIFT_BY_CL, 0) ... IN(SHIFT_BY_CL, 7)] = {INTEGER, .traits = WRITES_RM, .used = CX},
    [0xe8] = {BARE, WORD_OR_LONG, PUSHES, INSTRUCTION_CALL, ON_STACK},
    [0xe9] = {BARE, WORD_OR_LONG, .kind = INSTRUCTION_JUMP},
    [0xeb] = {BARE, BYTE, .kind = INSTRUCTION_JUMP},
    [0xf6] = {.group = UNARY_8},
    [IN(UNARY_8, 0)] = {INTEGER, BYTE, READS_RM | BYTE_RM},              /* test */
    [0xf7] = {.group = UNARY},
    [IN(UNARY, 0)] = {INTEGER, WORD_OR_LONG, READS_RM},                  /* test */
    [IN(UNARY, 2) ... IN(UNARY, 3)] = {INTEGER, .traits = WRITES_RM},    /* not, neg */
    [IN(UNARY, 4) ... IN(UNARY, 7)] =                                    /* mul, div */
        {INTEGER, .traits = READS_RM, .used = AX | DX, .written = AX | DX},
    [0xff] = {.group = STEP_OR_BRANCH},
    [IN(STEP_OR_BRANCH, 0) ... IN(STEP_OR_BRANCH, 1)] = {INTEGER, .traits = WRITES_RM},
    [IN(STEP_OR_BRANCH, 2)] = {BARE, 0, READS_RM | PUSHES, INSTRUCTION_INDIRECT_CALL, ON_STACK},
    [IN(STEP_OR_BRANCH, 4)] = {BARE, 0, READS_RM, INSTRUCTION_INDIRECT_JUMP},
    [IN(STEP_OR_BRANCH, 6)] = {BARE, 0, READS_RM | PUSHES, ON_STACK},    /* push */

    [ESCAPED + 0x10] = {PACKED_OR_SCALAR, .traits = MODRM},              /* movups and so on */
    [ESCAPED + 0x11] = {PACKED_OR_SCALAR, .traits = STORES},
    [ESCAPED + 0x1f] = {.group = NOTHING},
    [IN(NOTHING, 0)] = {PACKED, .traits = MODRM, .kind = INSTRUCTION_NOTHING},
    [ESCAPED + 0x28] = {PACKED, .traits = MODRM},                        /* movaps */
    [ESCAPED + 0x29] = {PACKED, .traits = STORES},
    [ESCAPED + 0x40 ... ESCAPED + 0x4f] = {INTEGER, .traits = WRITES_REG | READS_RM}, /* cmov */
    [ESCAPED + 0x54 ... ESCAPED + 0x57] = {PACKED, .traits = MODRM},     /* andps to xorps */
    [ESCAPED + 0x60 ... ESCAPED + 0x6d] = {PACKED_INTEGER, .traits = MODRM}, /* unpack, compare */
    [ESCAPED + 0x6e] = {PACKED_INTEGER, .traits = READS_RM},             /* movd */
    [ESCAPED + 0x6f] = {WHOLE_VECTOR, .traits = MODRM},                  /* movdqa, movdqu */
    [ESCAPED + 0x7e] = {1 << F3_PREFIX, .traits = MODRM},                /* movq */
    [ESCAPED + 0x7f] = {WHOLE_VECTOR, .traits = STORES},
    [ESCAPED + 0x80 ... ESCAPED + 0x8f] = {BARE, WORD_OR_LONG, .kind = INSTRUCTION_BRANCH},
    [ESCAPED + 0x90 ... ESCAPED + 0x9f] = {BARE, .traits = WRITES_RM | BYTE_RM}, /* setcc */
    [ESCAPED + 0xa3] = {INTEGER, .traits = READS_REG | READS_RM},        /* bt */
    [ESCAPED + 0xaf] = {INTEGER, .traits = WRITES_REG | READS_RM},       /* imul */
    [ESCAPED + 0xb6] = {INTEGER, .traits = WRITES_REG | READS_RM | BYTE_RM}, /* movzx */
    [ESCAPED + 0xb7] = {INTEGER, .traits = WRITES_REG | READS_RM},
    [ESCAPED + 0xbe] = {INTEGER, .traits = WRITES_REG | READS_RM | BYTE_RM}, /* movsx */
    [ESCAPED + 0xbf] = {INTEGER, .traits = WRITES_REG | READS_RM},
    [ESCAPED + 0xd6] = {PACKED_INTEGER, .traits = STORES},               /* movq */
    [ESCAPED + 0xef] = {PACKED_INTEGER, .traits = MODRM},                /* pxor */
};

static const uint8_t prefixes[256] = {
    [0x66] = WORD_PREFIX, [PREFIX_FS] = FS_PREFIX, [0xf2] = F2_PREFIX, [0xf3] = F3_PREFIX,
};

/* By REX.W and then by the word prefix, which that overrides. */
static const uint8_t immediate_sizes[IMMEDIATE_KINDS][2][2] = {
    [BYTE] = {{1, 1}, {1, 1}}, [WORD_OR_LONG] = {{4, 2}, {4, 4}}, [ANY_WIDTH] = {{4, 2}, {8, 8}},
};
/* clang-format on */

/* Which instruction comes next cannot be predicted, so the code below computes and does not branch.
 */
static inline uint32_t only_if(bool condition, uint32_t value)
{
    return -(uint32_t)condition & value;
}

static inline bool has(const struct form *form, enum trait trait)
{
    return (form->traits & trait) == trait;
}

static inline uint32_t register_bit(uint32_t field, bool extended)
{
    return 1U << ((field & FIELD_MASK) | (uint32_t)extended << 3);
}

/* The r/m field with what follows it. */
struct operand {
    uint32_t size; /* of the ModRM byte, the SIB byte and the displacement */
    uint32_t direct;
    uint32_t addressing;
    bool is_memory;
    bool rip_relative;
};

static inline struct operand parse_operand(uint32_t modrm, uint32_t sib, uint32_t rex)
{
    static const uint8_t displacement_sizes[] = {
        [MODE_DISPLACEMENT_8] = 1, [MODE_DISPLACEMENT_32] = 4, [MODE_REGISTER] = 0};
    const uint32_t mode = modrm >> 6;
    const bool is_memory = mode != MODE_REGISTER;
    const bool has_sib = is_memory & ((modrm & FIELD_MASK) == RM_HAS_SIB);
    const uint32_t base = (modrm ^ only_if(has_sib, modrm ^ sib)) & FIELD_MASK;
    const bool has_no_base = (mode == MODE_NO_DISPLACEMENT) & (base == SIB_NO_BASE);
    const uint32_t base_bit = register_bit(base, rex & REX_B);
    const uint32_t index_bit = register_bit(sib >> 3, rex & REX_X) & ~(1U << SIB_NO_INDEX);
    return (struct operand){
        .size = 1U + has_sib + displacement_sizes[mode] + only_if(has_no_base, sizeof(int32_t)),
        .direct = only_if(!is_memory, base_bit),
        .addressing = only_if(is_memory & !has_no_base, base_bit) | only_if(has_sib, index_bit),
        .is_memory = is_memory,
        .rip_relative = has_no_base & !has_sib,
    };
}

bool common_forms_decode(const uint8_t bytes[COMMON_FORM_BYTES_READ], struct shape *shape)
{
    const uint32_t prefix = prefixes[bytes[0]];
    const uint32_t encoding_at = prefix != NO_PREFIX;
    const bool has_rex = (bytes[encoding_at] & 0xf0) == REX;
    const uint32_t rex = only_if(has_rex, bytes[encoding_at]);
    const bool escaped = bytes[encoding_at + has_rex] == ESCAPE;
    const uint32_t modrm_at = encoding_at + has_rex + escaped + 1;
    const uint32_t opcode = bytes[modrm_at - 1] + only_if(escaped, ESCAPED);
    const uint32_t modrm = bytes[modrm_at];
    const uint32_t group = forms[opcode].group;
    const struct form *const form =
        &forms[opcode ^ only_if(group, opcode ^ IN(group, modrm >> 3 & FIELD_MASK))];
    const bool has_modrm = form->traits & MODRM;
    const struct operand operand = parse_operand(modrm, bytes[modrm_at + 1], rex);
    const uint32_t reg = register_bit(modrm >> 3, rex & REX_R);
    const uint32_t named = register_bit(opcode, rex & REX_B);

    /* Without REX, the byte registers from the fifth on are ah to bh. */
    const uint32_t byte_registers =
        only_if(has(form, BYTE_REG), reg) | only_if(has(form, BYTE_RM), operand.direct);
    if (!(form->prefixes >> prefix & 1) || only_if(!has_rex, byte_registers) >= SP ||
        only_if(has(form, ONLY_ADDRESS), operand.direct))
        return false;

    const bool addresses = has_modrm & (form->kind != INSTRUCTION_NOTHING);
    const uint32_t immediate_at = modrm_at + only_if(has_modrm, operand.size);
    const uint32_t immediate_size =
        immediate_sizes[form->immediate][(rex & REX_W) != 0][prefix == WORD_PREFIX];
    *shape = (struct shape){
        .length = (uint8_t)(immediate_at + immediate_size),
        .kind = form->kind,
        .encoding = has_rex ? ENCODING_REX : ENCODING_LEGACY,
        .encoding_at = (uint8_t)encoding_at,
        .modrm_at = (uint8_t)only_if(has_modrm, modrm_at),
        .immediate_at = (uint8_t)only_if(immediate_size, immediate_at),
        .immediate_size = (uint8_t)immediate_size,
        .used = (uint16_t)(form->used | only_if(addresses, operand.addressing) |
                           only_if(has(form, READS_REG), reg) |
                           only_if(has(form, READS_RM), operand.direct) |
                           only_if(has(form, READS_NAMED), named)),
        .written = (uint16_t)(form->written | only_if(has(form, WRITES_REG), reg) |
                              only_if(has(form, READS_RM) & has(form, STORES), operand.direct) |
                              only_if(has(form, WRITES_NAMED), named)),
        .rip_relative = addresses & operand.rip_relative,
        .writes_memory = has(form, PUSHES) | (has(form, STORES) & operand.is_memory),
        .loads_address = has(form, ONLY_ADDRESS) & ((rex & REX_W) != 0),
    };
    return true;
}

#include "shim/x86/common_forms.h"

#include "shim/x86/emit.h"

enum prefix { NO_PREFIX = 1, WORD_PREFIX = 2, FS_PREFIX = 4, F2_PREFIX = 8, F3_PREFIX = 16 };

enum prefixes {
    BARE = NO_PREFIX,
    INTEGER = NO_PREFIX | WORD_PREFIX | FS_PREFIX,
    PACKED = NO_PREFIX | WORD_PREFIX,
    PACKED_OR_SCALAR = PACKED | F2_PREFIX | F3_PREFIX,
    WHOLE_VECTOR = WORD_PREFIX | F3_PREFIX,
};

/* Sets of values of the ModRM byte's reg field, which completes some opcodes. */
enum fields { FIRST = 0x01, INC_AND_DEC = 0x03, ALL_BUT_CMP = 0x7f, ALL = 0xff };

enum immediate { NONE, BYTE, WORD_OR_LONG, ANY_WIDTH, IMMEDIATE_KINDS };

struct form {
    _Alignas(uint64_t) uint8_t prefixes; /* that it may have; none if it is not in the table */
    uint8_t immediate;
    bool has_modrm;
    uint8_t refused_fields;
    uint8_t storing_fields; /* with which it writes to its r/m operand */
    uint8_t kind;
    uint8_t refused_rex; /* REX_B where that makes the opcode name r10 or r11 */
    bool pushes;
};

enum { ESCAPE = 0x0f, ESCAPED = 0x100, FIELD_MASK = 7 };

/* clang-format off */
#define LOADS .has_modrm = true
#define STORES .has_modrm = true, .storing_fields = ALL
#define ONLY(fields) .refused_fields = ALL - (fields)

/* An operation's six opcodes. */
#define ARITHMETIC(first, into_rm)                                                                 \
    [(first) ... (first) + 1] = {INTEGER, into_rm},                                                \
    [(first) + 2 ... (first) + 3] = {INTEGER, LOADS},                                              \
    [(first) + 4] = {INTEGER, BYTE},                                                               \
    [(first) + 5] = {INTEGER, WORD_OR_LONG}

/* Eight opcodes, each for one register. */
#define BY_REGISTER(first, ...)                                                                    \
    [(first) ... (first) + RCX] = {__VA_ARGS__},                                                   \
    [(first) + RDX ... (first) + RBX] = {__VA_ARGS__, .refused_rex = REX_B},                       \
    [(first) + RSP ... (first) + RDI] = {__VA_ARGS__}

static const struct form forms[2 * ESCAPED] = {
    ARITHMETIC(0x00, STORES), ARITHMETIC(0x08, STORES),                  /* add, or */
    ARITHMETIC(0x10, STORES), ARITHMETIC(0x18, STORES),                  /* adc, sbb */
    ARITHMETIC(0x20, STORES), ARITHMETIC(0x28, STORES),                  /* and, sub */
    ARITHMETIC(0x30, STORES), ARITHMETIC(0x38, LOADS),                   /* xor, cmp */
    BY_REGISTER(0x50, BARE, .pushes = true), BY_REGISTER(0x58, BARE),    /* push, pop */
    [0x63] = {INTEGER, LOADS},                                           /* movsxd */
    [0x68] = {BARE, WORD_OR_LONG, .pushes = true},
    [0x69] = {INTEGER, WORD_OR_LONG, LOADS},                             /* imul */
    [0x6a] = {BARE, BYTE, .pushes = true},
    [0x6b] = {INTEGER, BYTE, LOADS},                                     /* imul */
    [0x70 ... 0x7f] = {BARE, BYTE, .kind = INSTRUCTION_BRANCH},
    [0x80] = {INTEGER, BYTE, LOADS, .storing_fields = ALL_BUT_CMP},                          /* add to cmp */
    [0x81] = {INTEGER, WORD_OR_LONG, LOADS, .storing_fields = ALL_BUT_CMP},
    [0x83] = {INTEGER, BYTE, LOADS, .storing_fields = ALL_BUT_CMP},
    [0x84 ... 0x85] = {INTEGER, LOADS},                                  /* test */
    [0x88 ... 0x89] = {INTEGER, STORES},                                 /* mov */
    [0x8a ... 0x8b] = {INTEGER, LOADS},
    [0x8d] = {BARE, LOADS},                                              /* lea */
    [0x98 ... 0x99] = {BARE},                                            /* cdqe, cqo */
    [0xa8] = {INTEGER, BYTE}, [0xa9] = {INTEGER, WORD_OR_LONG},          /* test */
    BY_REGISTER(0xb8, INTEGER, ANY_WIDTH),                               /* mov */
    [0xc0 ... 0xc1] = {INTEGER, BYTE, STORES},                           /* shifts */
    [0xc3] = {BARE, .kind = INSTRUCTION_RETURN},
    [0xc6] = {INTEGER, BYTE, STORES, ONLY(FIRST)},                       /* mov */
    [0xc7] = {INTEGER, WORD_OR_LONG, STORES, ONLY(FIRST)},
    [0xd0 ... 0xd3] = {INTEGER, STORES},                                 /* shifts */
    [0xe8] = {BARE, WORD_OR_LONG, .kind = INSTRUCTION_CALL, .pushes = true},
    [0xe9] = {BARE, WORD_OR_LONG, .kind = INSTRUCTION_JUMP},
    [0xeb] = {BARE, BYTE, .kind = INSTRUCTION_JUMP},
    [0xf6] = {INTEGER, BYTE, LOADS, ONLY(FIRST)},                        /* test */
    [0xf7] = {INTEGER, WORD_OR_LONG, LOADS, ONLY(FIRST)},
    [0xfe ... 0xff] = {INTEGER, STORES, ONLY(INC_AND_DEC)},

    [ESCAPED + 0x10] = {PACKED_OR_SCALAR, LOADS},                        /* movups and so on */
    [ESCAPED + 0x11] = {PACKED_OR_SCALAR, STORES},
    [ESCAPED + 0x1f] = {PACKED, LOADS, ONLY(FIRST), .kind = INSTRUCTION_NOTHING},
    [ESCAPED + 0x28] = {PACKED, LOADS}, [ESCAPED + 0x29] = {PACKED, STORES}, /* movaps */
    [ESCAPED + 0x40 ... ESCAPED + 0x4f] = {INTEGER, LOADS},              /* cmov */
    [ESCAPED + 0x54 ... ESCAPED + 0x57] = {PACKED, LOADS},               /* andps to xorps */
    [ESCAPED + 0x60 ... ESCAPED + 0x6e] = {WORD_PREFIX, LOADS},          /* unpack to movd */
    [ESCAPED + 0x6f] = {WHOLE_VECTOR, LOADS},                            /* movdqa, movdqu */
    [ESCAPED + 0x7e] = {F3_PREFIX, LOADS},                               /* movq */
    [ESCAPED + 0x7f] = {WHOLE_VECTOR, STORES},
    [ESCAPED + 0x80 ... ESCAPED + 0x8f] = {BARE, WORD_OR_LONG, .kind = INSTRUCTION_BRANCH},
    [ESCAPED + 0x90 ... ESCAPED + 0x9f] = {BARE, STORES},                /* setcc */
    [ESCAPED + 0xa3] = {INTEGER, LOADS},                                 /* bt */
    [ESCAPED + 0xaf] = {INTEGER, LOADS},                                 /* imul */
    [ESCAPED + 0xb6 ... ESCAPED + 0xb7] = {INTEGER, LOADS},              /* movzx */
    [ESCAPED + 0xbe ... ESCAPED + 0xbf] = {INTEGER, LOADS},              /* movsx */
    [ESCAPED + 0xd6] = {WORD_PREFIX, STORES},                            /* movq */
    [ESCAPED + 0xef] = {WORD_PREFIX, LOADS},                             /* pxor */
};

static const uint8_t prefixes[256] = {
    [0x66] = WORD_PREFIX, [PREFIX_FS] = FS_PREFIX, [0xf2] = F2_PREFIX, [0xf3] = F3_PREFIX,
};

/* By the operand's width: the default, a word, and twice 64 bits, since REX.W overrides the prefix. */
static const uint8_t immediate_sizes[IMMEDIATE_KINDS][4] = {
    [BYTE] = {1, 1, 1, 1}, [WORD_OR_LONG] = {4, 2, 4, 4}, [ANY_WIDTH] = {4, 2, 8, 8},
};
/* clang-format on */

enum { ALWAYS_REFUSED = 0x80 };

/* What a ModRM byte adds to an instruction, or a SIB byte after it. */
struct operand_part {
    uint8_t size;
    /* The bits of REX with which it names r10 or r11. ALWAYS_REFUSED if it is relative to RIP. */
    uint8_t refused_rex;
    uint8_t sib_table; /* 0 without a SIB byte */
    bool is_memory;
};

enum { WITHOUT_SIB, SIB_WITH_BASE, SIB_MAYBE_WITHOUT_BASE, SIB_TABLES };

/* The first of each is all zeros, for an instruction that has no such byte. */
static struct operand_part modrm_parts[2][256];
static struct operand_part sib_parts[SIB_TABLES][256];

static uint8_t refused_with(uint32_t field, uint8_t rex_bit)
{
    const uint32_t name = (field & FIELD_MASK) + R8;
    return name == R10 || name == R11 ? rex_bit : 0;
}

static struct operand_part describe_modrm(uint32_t modrm)
{
    const uint32_t mode = modrm >> 6;
    struct operand_part part = {
        .size = mode == MODE_DISPLACEMENT_8    ? 2
                : mode == MODE_DISPLACEMENT_32 ? 5
                                               : 1,
        .refused_rex = refused_with(modrm >> 3, REX_R) | refused_with(modrm, REX_B),
        .is_memory = mode != MODE_REGISTER,
    };
    if (part.is_memory && (modrm & FIELD_MASK) == RM_HAS_SIB)
        part.sib_table = mode == MODE_NO_DISPLACEMENT ? SIB_MAYBE_WITHOUT_BASE : SIB_WITH_BASE;
    if (mode == MODE_NO_DISPLACEMENT && (modrm & FIELD_MASK) == RM_RELATIVE_TO_RIP)
        part.refused_rex = ALWAYS_REFUSED;
    return part;
}

void common_forms_start(void)
{
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        struct operand_part sib = {
            .size = 1, .refused_rex = refused_with(byte >> 3, REX_X) | refused_with(byte, REX_B)};
        modrm_parts[true][byte] = describe_modrm(byte);
        sib_parts[SIB_WITH_BASE][byte] = sib;
        if ((byte & FIELD_MASK) == SIB_NO_BASE)
            sib.size += sizeof(int32_t);
        sib_parts[SIB_MAYBE_WITHOUT_BASE][byte] = sib;
    }
}

/* Which instruction comes next cannot be predicted, so this looks things up and does not branch. */
bool common_forms_skim(const uint8_t bytes[COMMON_FORM_BYTES_READ], struct shape *shape)
{
    const size_t prefix = prefixes[*bytes];
    const uint8_t *next = bytes + (prefix != 0);
    const size_t has_rex = (*next & 0xf0) == REX;
    const size_t rex = *next & -has_rex;
    next += has_rex;
    const size_t escaped = *next == ESCAPE;
    next += escaped;
    const struct form *const form = &forms[escaped * ESCAPED + next[0]];
    const struct operand_part *const modrm = &modrm_parts[form->has_modrm][next[1]];
    const struct operand_part *const sib = &sib_parts[modrm->sib_table][next[2]];
    const size_t field = next[1] >> 3 & FIELD_MASK;
    const size_t refused =
        ((rex | ALWAYS_REFUSED) & (form->refused_rex | modrm->refused_rex | sib->refused_rex)) |
        ((prefix + (prefix == 0)) & ~form->prefixes) | (form->refused_fields >> field & 1);
    if (refused)
        return false;
    const uint8_t immediate_at = (uint8_t)(next + 1 - bytes + modrm->size + sib->size);
    const uint8_t immediate_size =
        immediate_sizes[form->immediate][(rex & REX_W) / (REX_W / 2) + (prefix == WORD_PREFIX)];
    *shape = (struct shape){
        .length = immediate_at + immediate_size,
        .kind = form->kind,
        .immediate_at = immediate_at,
        .immediate_size = immediate_size,
        .writes_memory = (form->pushes | (form->storing_fields >> field & modrm->is_memory)) & 1,
    };
    return true;
}

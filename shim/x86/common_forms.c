#include "shim/x86/common_forms.h"

#include "shim/common/system.h"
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

/* The usual size of an immediate, and the bit of REX that makes it eight bytes. */
enum immediate { BYTE = 1, WORD_OR_LONG = 4, ANY_WIDTH = WORD_OR_LONG | REX_W };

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
#define FORM(...) {.prefixes = __VA_ARGS__}
#define LOADS .has_modrm = true
#define STORES .has_modrm = true, .storing_fields = ALL
#define ONLY(fields) .refused_fields = (ALL - (fields))

/* An operation's six opcodes. */
#define ARITHMETIC(first, into_rm)                                                                 \
    [(first) ... (first) + 1] = FORM(INTEGER, into_rm),                                            \
    [(first) + 2 ... (first) + 3] = FORM(INTEGER, LOADS),                                          \
    [(first) + 4] = FORM(INTEGER, BYTE),                                                           \
    [(first) + 5] = FORM(INTEGER, WORD_OR_LONG)

/* Eight opcodes, each for one register. */
#define BY_REGISTER(first, ...)                                                                    \
    [(first) ... (first) + RCX] = FORM(__VA_ARGS__),                                               \
    [(first) + RDX ... (first) + RBX] = FORM(__VA_ARGS__, .refused_rex = REX_B),                   \
    [(first) + RSP ... (first) + RDI] = FORM(__VA_ARGS__)

static const struct form forms[2 * ESCAPED] = {
    ARITHMETIC(0x00, STORES), ARITHMETIC(0x08, STORES),                       /* add, or */
    ARITHMETIC(0x10, STORES), ARITHMETIC(0x18, STORES),                       /* adc, sbb */
    ARITHMETIC(0x20, STORES), ARITHMETIC(0x28, STORES),                       /* and, sub */
    ARITHMETIC(0x30, STORES), ARITHMETIC(0x38, LOADS),                        /* xor, cmp */
    BY_REGISTER(0x50, BARE, .pushes = true), BY_REGISTER(0x58, BARE),         /* push, pop */
    [0x63] = FORM(INTEGER, LOADS),                                            /* movsxd */
    [0x68] = FORM(BARE, WORD_OR_LONG, .pushes = true),
    [0x69] = FORM(INTEGER, WORD_OR_LONG, LOADS),                              /* imul */
    [0x6a] = FORM(BARE, BYTE, .pushes = true),
    [0x6b] = FORM(INTEGER, BYTE, LOADS),                                      /* imul */
    [0x70 ... 0x7f] = FORM(BARE, BYTE, .kind = INSTRUCTION_BRANCH),
    [0x80] = FORM(INTEGER, BYTE, LOADS, .storing_fields = ALL_BUT_CMP),       /* add to cmp */
    [0x81] = FORM(INTEGER, WORD_OR_LONG, LOADS, .storing_fields = ALL_BUT_CMP),
    [0x83] = FORM(INTEGER, BYTE, LOADS, .storing_fields = ALL_BUT_CMP),
    [0x84 ... 0x85] = FORM(INTEGER, LOADS),                                   /* test */
    [0x88 ... 0x89] = FORM(INTEGER, STORES),                                  /* mov */
    [0x8a ... 0x8b] = FORM(INTEGER, LOADS),
    [0x8d] = FORM(BARE, LOADS),                                               /* lea */
    [0x98 ... 0x99] = FORM(BARE),                                             /* cdqe, cqo */
    [0xa8] = FORM(INTEGER, BYTE), [0xa9] = FORM(INTEGER, WORD_OR_LONG),       /* test */
    BY_REGISTER(0xb8, INTEGER, ANY_WIDTH),                                    /* mov */
    [0xc0 ... 0xc1] = FORM(INTEGER, BYTE, STORES),                            /* shifts */
    [0xc3] = FORM(BARE, .kind = INSTRUCTION_RETURN),
    [0xc6] = FORM(INTEGER, BYTE, STORES, ONLY(FIRST)),                        /* mov */
    [0xc7] = FORM(INTEGER, WORD_OR_LONG, STORES, ONLY(FIRST)),
    [0xd0 ... 0xd3] = FORM(INTEGER, STORES),                                  /* shifts */
    [0xe8] = FORM(BARE, WORD_OR_LONG, .kind = INSTRUCTION_CALL, .pushes = true),
    [0xe9] = FORM(BARE, WORD_OR_LONG, .kind = INSTRUCTION_JUMP),
    [0xeb] = FORM(BARE, BYTE, .kind = INSTRUCTION_JUMP),
    [0xf6] = FORM(INTEGER, BYTE, LOADS, ONLY(FIRST)),                         /* test */
    [0xf7] = FORM(INTEGER, WORD_OR_LONG, LOADS, ONLY(FIRST)),
    [0xfe ... 0xff] = FORM(INTEGER, STORES, ONLY(INC_AND_DEC)),

    [ESCAPED + 0x10] = FORM(PACKED_OR_SCALAR, LOADS),                         /* movups and so on */
    [ESCAPED + 0x11] = FORM(PACKED_OR_SCALAR, STORES),
    [ESCAPED + 0x1f] = FORM(PACKED, LOADS, ONLY(FIRST), .kind = INSTRUCTION_NOTHING),
    [ESCAPED + 0x28] = FORM(PACKED, LOADS), [ESCAPED + 0x29] = FORM(PACKED, STORES), /* movaps */
    [ESCAPED + 0x40 ... ESCAPED + 0x4f] = FORM(INTEGER, LOADS),               /* cmov */
    [ESCAPED + 0x54 ... ESCAPED + 0x57] = FORM(PACKED, LOADS),                /* andps to xorps */
    [ESCAPED + 0x60 ... ESCAPED + 0x6e] = FORM(WORD_PREFIX, LOADS),           /* unpack to movd */
    [ESCAPED + 0x6f] = FORM(WHOLE_VECTOR, LOADS),                             /* movdqa, movdqu */
    [ESCAPED + 0x7e] = FORM(F3_PREFIX, LOADS),                                /* movq */
    [ESCAPED + 0x7f] = FORM(WHOLE_VECTOR, STORES),
    [ESCAPED + 0x80 ... ESCAPED + 0x8f] = FORM(BARE, WORD_OR_LONG, .kind = INSTRUCTION_BRANCH),
    [ESCAPED + 0x90 ... ESCAPED + 0x9f] = FORM(BARE, STORES),                 /* setcc */
    [ESCAPED + 0xa3] = FORM(INTEGER, LOADS),                                  /* bt */
    [ESCAPED + 0xaf] = FORM(INTEGER, LOADS),                                  /* imul */
    [ESCAPED + 0xb6 ... ESCAPED + 0xb7] = FORM(INTEGER, LOADS),               /* movzx */
    [ESCAPED + 0xbe ... ESCAPED + 0xbf] = FORM(INTEGER, LOADS),               /* movsx */
    [ESCAPED + 0xd6] = FORM(WORD_PREFIX, STORES),                             /* movq */
    [ESCAPED + 0xef] = FORM(WORD_PREFIX, LOADS),                              /* pxor */
};

static const uint8_t prefixes[256] = {
    [0x66] = WORD_PREFIX, [PREFIX_FS] = FS_PREFIX, [0xf2] = F2_PREFIX, [0xf3] = F3_PREFIX,
};
/* clang-format on */

enum { ALWAYS_REFUSED = 0x80 };

/* What a ModRM byte says of an instruction. */
struct modrm_part {
    uint8_t size; /* with the SIB byte and the displacement, unless the SIB byte calls for that */
    /* The bits of REX with which it names r10 or r11. ALWAYS_REFUSED if it is relative to RIP. */
    uint8_t refused_rex;
    bool has_sib;
    bool is_memory;
};

static struct modrm_part modrm_parts[256];
static uint8_t sib_refused_rex[256];

static uint8_t refused_with(uint32_t field, uint8_t rex_bit)
{
    const uint32_t name = (field & FIELD_MASK) + R8;
    return name == R10 || name == R11 ? rex_bit : 0;
}

static struct modrm_part describe_modrm(uint32_t modrm)
{
    static const uint8_t displacements[4] = {[MODE_DISPLACEMENT_8] = 1, [MODE_DISPLACEMENT_32] = 4};
    const uint32_t mode = modrm >> 6;
    const bool has_sib = mode != MODE_REGISTER && (modrm & FIELD_MASK) == RM_HAS_SIB;
    const bool relative =
        mode == MODE_NO_DISPLACEMENT && (modrm & FIELD_MASK) == RM_RELATIVE_TO_RIP;
    return (struct modrm_part){
        .size = (uint8_t)(1 + has_sib + displacements[mode]),
        .refused_rex = relative ? ALWAYS_REFUSED
                                : refused_with(modrm >> 3, REX_R) | refused_with(modrm, REX_B),
        .has_sib = has_sib,
        .is_memory = mode != MODE_REGISTER,
    };
}

void common_forms_start(void)
{
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        modrm_parts[byte] = describe_modrm(byte);
        sib_refused_rex[byte] = refused_with(byte >> 3, REX_X) | refused_with(byte, REX_B);
    }
}

/* Of a ModRM byte and the byte after it: a SIB byte has a displacement in the place of its base. */
static bool lacks_base(uint64_t bytes)
{
    return (bytes & (0xc0 | FIELD_MASK | FIELD_MASK << 8)) == (RM_HAS_SIB | SIB_NO_BASE << 8);
}

/* Which instruction comes next cannot be predicted, so this branches only for what is rare. The
 * next call waits for the length, so few loads stand between the bytes and that. */
struct skimmed common_forms_skim(const uint8_t bytes[COMMON_FORM_BYTES_READ])
{
    uint64_t rest = 0;
    __builtin_memcpy(&rest, bytes, sizeof rest);
    size_t length = 1;
    size_t prefix = NO_PREFIX;
    if (UNLIKELY(prefixes[*bytes])) {
        prefix = prefixes[*bytes];
        rest >>= 8;
        length++;
    }
    const size_t has_rex = (rest & 0xf0) == REX;
    const size_t rex = (uint8_t)rest & -has_rex;
    rest >>= has_rex * 8;
    const size_t escaped = (uint8_t)rest == ESCAPE;
    rest >>= escaped * 8;
    const struct form *const form = &forms[escaped * ESCAPED + (uint8_t)rest];
    rest >>= 8;

    const struct modrm_part *const modrm = &modrm_parts[(uint8_t)rest];
    const size_t if_modrm = -(size_t)form->has_modrm;
    const size_t field = rest >> 3 & FIELD_MASK;
    const size_t refused_rex =
        (modrm->refused_rex | (sib_refused_rex[(uint8_t)(rest >> 8)] & -(size_t)modrm->has_sib)) &
        if_modrm;
    if (((rex | ALWAYS_REFUSED) & (form->refused_rex | refused_rex)) | (prefix & ~form->prefixes) |
        (form->refused_fields >> field & 1))
        return (struct skimmed){0};

    size_t immediate_size = form->immediate & ~(size_t)REX_W;
    if (UNLIKELY(form->immediate & rex & REX_W || prefix == WORD_PREFIX))
        immediate_size = form->immediate & rex & REX_W                      ? sizeof(uint64_t)
                         : immediate_size == WORD_OR_LONG && !(rex & REX_W) ? sizeof(uint16_t)
                                                                            : immediate_size;
    length += has_rex + escaped + ((modrm->size + lacks_base(rest) * sizeof(int32_t)) & if_modrm);
    return (struct skimmed){
        .length = length + immediate_size,
        .kind = form->kind,
        .immediate_size = (uint8_t)immediate_size,
        .writes_memory = (form->pushes | (form->storing_fields >> field & modrm->is_memory)) & 1,
    };
}

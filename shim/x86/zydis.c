#include "shim/x86/zydis.h"

#include "shim/base/library.h"
#include "shim/x86/registers.h"

#include <Zydis/Zydis.h>

static __typeof__(ZydisDecoderInit) *initialise_decoder;
static __typeof__(ZydisDecoderDecodeFull) *decode_full;
static ZydisDecoder decoder;
static struct library library;
static const char *problem;

static void start_zydis(void *unused)
{
    (void)unused;
    initialise_decoder(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

const char *zydis_map(void)
{
    static char file_name[32];
    if (library.file_name)
        return problem;
    struct text name = text_in(file_name, sizeof file_name);
    text_format(&name, "libZydis.so.%u.%u", (uint32_t)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
                (uint32_t)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    return problem = library_map(&library, file_name);
}

const char *zydis_load(void)
{
    if (decode_full || zydis_map() ||
        (problem = library_link(&library, &(struct library_needs){0})))
        return problem;
    initialise_decoder =
        (__typeof__(initialise_decoder))elf_find_address(&library.object, "ZydisDecoderInit");
    if (initialise_decoder) {
        library_call(start_zydis, NULL);
        decode_full =
            (__typeof__(decode_full))elf_find_address(&library.object, "ZydisDecoderDecodeFull");
    }
    return problem =
               decode_full ? NULL : "the installed Zydis library is not version 4; install that";
}

/* A bit for the general register that this is, or is a part of; 0 for other registers. */
static uint16_t register_bit(ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BH)
        return (uint16_t)(1U << (name - ZYDIS_REGISTER_AL) % 4);
    if (name >= ZYDIS_REGISTER_SPL && name <= ZYDIS_REGISTER_R15B)
        return (uint16_t)(1U << (name - ZYDIS_REGISTER_SPL + RSP));
    if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15)
        return (uint16_t)(1U << (name - ZYDIS_REGISTER_AX) % REGISTER_COUNT);
    return 0;
}

/* Returns false if the operand is one that cannot be rewritten. */
static bool describe_memory(const ZydisDecodedInstruction *instruction,
                            const ZydisDecodedOperand *operand, struct shape *shape)
{
    shape->used |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
    shape->writes_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    shape->rip_relative |=
        operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP;
    if (operand->mem.segment != ZYDIS_REGISTER_GS || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return true;
    shape->uses_gs = true;
    /* pop computes its operand's address after it has moved the stack pointer. */
    return operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && shape->modrm_at &&
           instruction->address_width == 64 && !shape->rip_relative &&
           !(instruction->mnemonic == ZYDIS_MNEMONIC_POP &&
             operand->mem.base == ZYDIS_REGISTER_RSP);
}

static bool describe_operands(const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operands, struct shape *shape)
{
    bool supported = true;
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + instruction->operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            supported &= describe_memory(instruction, operand, shape);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        const ZydisRegister name = operand->reg.value;
        shape->used |= register_bit(name);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            shape->written |= register_bit(name);
        shape->high_byte |= name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
    }
    return supported;
}

/* Vendors disagree on what an operand-size prefix does to a branch, unless REX.W overrides it. */
static bool is_ordinary_branch(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
           (!(instruction->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) || instruction->raw.rex.W);
}

static enum instruction_kind branch_kind(const ZydisDecodedInstruction *instruction)
{
    const bool direct = instruction->raw.imm[0].is_relative;
    if (!is_ordinary_branch(instruction))
        return INSTRUCTION_UNSUPPORTED;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
        return INSTRUCTION_LOOP;
    default:
        return INSTRUCTION_BRANCH;
    }
}

static enum instruction_kind segment_load_kind(const ZydisDecodedInstruction *instruction,
                                               const ZydisDecodedOperand *operands)
{
    if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        operands[0].reg.value != ZYDIS_REGISTER_GS)
        return INSTRUCTION_PLAIN;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_POP)
        return INSTRUCTION_POP_GS;
    return operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER ? INSTRUCTION_LOAD_GS
                                                           : INSTRUCTION_UNSUPPORTED;
}

static bool is_rbx(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == ZYDIS_REGISTER_RBX;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *instruction,
                                     const ZydisDecodedOperand *operands)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
        return INSTRUCTION_NOTHING;
    case ZYDIS_MNEMONIC_SYSCALL:
        return INSTRUCTION_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_RDGSBASE:
        return INSTRUCTION_READ_GS_BASE;
    case ZYDIS_MNEMONIC_WRGSBASE:
        return INSTRUCTION_WRITE_GS_BASE;
    case ZYDIS_MNEMONIC_PAUSE:
        return INSTRUCTION_PAUSE;
    case ZYDIS_MNEMONIC_XCHG:
        return is_rbx(&operands[0]) && is_rbx(&operands[1]) ? INSTRUCTION_CLIENT_REQUEST
                                                            : INSTRUCTION_PLAIN;
    case ZYDIS_MNEMONIC_RDRAND:
        return INSTRUCTION_RDRAND;
    case ZYDIS_MNEMONIC_RDSEED:
        return INSTRUCTION_RDSEED;
    case ZYDIS_MNEMONIC_CPUID:
        return INSTRUCTION_CPUID;
    case ZYDIS_MNEMONIC_RDTSC:
        return INSTRUCTION_RDTSC;
    case ZYDIS_MNEMONIC_RDTSCP:
        return INSTRUCTION_RDTSCP;
    case ZYDIS_MNEMONIC_XGETBV:
        return INSTRUCTION_XGETBV;
    case ZYDIS_MNEMONIC_RDPID:
        return INSTRUCTION_RDPID;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_POP:
        return segment_load_kind(instruction, operands);
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
        return INSTRUCTION_POP_FLAGS;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD2:
        return INSTRUCTION_HALT;
    case ZYDIS_MNEMONIC_LGS:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_ENCLU:
    case ZYDIS_MNEMONIC_XBEGIN:
        return INSTRUCTION_UNSUPPORTED;
    default:
        return instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? INSTRUCTION_PLAIN
                                                                       : branch_kind(instruction);
    }
}

static void describe_encoding(const ZydisDecodedInstruction *instruction, struct shape *shape)
{
    const ZydisDecodedInstructionRaw *const raw = &instruction->raw;
    shape->encoding_at = raw->prefix_count;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_VEX) {
        shape->encoding = raw->vex.size == 2 ? ENCODING_VEX2 : ENCODING_VEX3_LIKE;
    } else if (instruction->attributes & (ZYDIS_ATTRIB_HAS_XOP | ZYDIS_ATTRIB_HAS_EVEX)) {
        shape->encoding = ENCODING_VEX3_LIKE;
    } else if (instruction->attributes & ZYDIS_ATTRIB_HAS_REX) {
        shape->encoding = ENCODING_REX;
        shape->encoding_at = raw->rex.offset;
    }
    shape->modrm_at = instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM ? raw->modrm.offset : 0;
    shape->immediate_at = raw->imm[0].offset;
    shape->immediate_size = raw->imm[0].size / 8;
}

static void decode_with_zydis(void *argument)
{
    struct decoding *const decoding = argument;
    struct shape *const shape = &decoding->shape;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZyanStatus status =
        decode_full(&decoder, decoding->bytes, decoding->available, &instruction, operands);
    if (ZYAN_FAILED(status)) {
        decoding->result = status == ZYDIS_STATUS_NO_MORE_DATA           ? DECODE_CUT_SHORT
                           : status == ZYDIS_STATUS_INSTRUCTION_TOO_LONG ? DECODE_TOO_LONG
                                                                         : DECODE_INVALID;
        return;
    }
    *shape = (struct shape){
        .length = instruction.length,
        .kind = (uint8_t)kind_of(&instruction, operands),
        .loads_address = instruction.mnemonic == ZYDIS_MNEMONIC_LEA &&
                         instruction.operand_width == 64 && instruction.address_width == 64,
    };
    if (shape_is_in(shape, KINDS_GS | KINDS_RANDOM))
        shape->operand_size = instruction.operand_width / 8;
    describe_encoding(&instruction, shape);
    if (shape->kind != INSTRUCTION_NOTHING && !describe_operands(&instruction, operands, shape))
        shape->kind = INSTRUCTION_UNSUPPORTED;
    /* 3DNow! has its opcode behind the displacement. */
    if (instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        decoding->key_length = instruction.raw.disp.size ? instruction.raw.disp.offset
                               : shape->immediate_size   ? shape->immediate_at
                                                         : shape->length;
}

void zydis_decode(struct decoding *decoding)
{
    if (zydis_load())
        decoding->result = DECODE_INVALID;
    else
        library_call(decode_with_zydis, decoding);
}

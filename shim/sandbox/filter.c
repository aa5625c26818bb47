#include "shim/sandbox/filter.h"

#include "shim/base/memory.h"
#include "shim/base/signals.h"

#include <string.h>

extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char shim_code_end[] __asm__("__etext") __attribute__((visibility("hidden")));

enum { ADDRESS = offsetof(struct seccomp_data, instruction_pointer), UPPER_HALF = 4 };

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOAD_TAG(index) LOAD(offsetof(struct seccomp_data, args[index]) + UPPER_HALF)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* It ends by clearing both registers, as a filter finds them. */
static const struct sock_filter exception_for_tag[] = {
    LOAD(ADDRESS),
    BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, SYSTEM_TAG_OFFSET),
    BPF_STMT(BPF_MISC | BPF_TAX, 0),
    LOAD_TAG(TAG_IN_SIXTH),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 4, 0),
    LOAD_TAG(TAG_IN_FIFTH),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 2, 0),
    LOAD_TAG(TAG_IN_FIRST),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1),
    ALLOW,
    BPF_STMT(BPF_LD | BPF_IMM, 0),
    BPF_STMT(BPF_MISC | BPF_TAX, 0),
};

static bool reads_address(const struct sock_filter *code, uint16_t length)
{
    for (const struct sock_filter *step = code; step < code + length; step++)
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k - ADDRESS < sizeof(uint64_t))
            return true;
    return false;
}

static void append(struct sock_fprog *program, const struct sock_filter *code, size_t length)
{
    memcpy(program->filter + program->len, code, length * sizeof *code);
    program->len += (uint16_t)length;
}

struct filter *filter_copy(const struct sock_filter *code, uint16_t length, bool translated)
{
    const uintptr_t start = (uintptr_t)shim_start;
    const uintptr_t end = (uintptr_t)shim_code_end;
    const struct sock_filter exception_for_code[] = {
        LOAD(ADDRESS + UPPER_HALF),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(start >> 32), 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(end >> 32), 0, 4),
        LOAD(ADDRESS),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)start),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)(end - start), 1, 0),
        ALLOW,
    };
    const bool by_address = reads_address(code, length);
    const size_t for_code = translated && by_address ? ARRAY_LENGTH(exception_for_code) : 0;
    const size_t longer = for_code + ARRAY_LENGTH(exception_for_tag) + length;
    struct filter *const filter = memory_keep(sizeof *filter + longer * sizeof *code);
    if (!filter)
        return NULL;
    filter->reads_address = by_address;
    filter->has_exception = longer <= BPF_MAXINSNS;
    filter->for_kernel.filter = (struct sock_filter *)(filter + 1);
    if (filter->has_exception) {
        append(&filter->for_kernel, exception_for_code, for_code);
        append(&filter->for_kernel, exception_for_tag, ARRAY_LENGTH(exception_for_tag));
    }
    filter->own_code = filter->for_kernel.filter + filter->for_kernel.len;
    append(&filter->for_kernel, code, length);
    return filter;
}

static uint32_t calculate(uint32_t operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return left / right;
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return -left;
    }
}

/* How many instructions the jump skips. */
static uint32_t distance(const struct sock_filter *jump, uint32_t left, uint32_t right)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return left == right ? jump->jt : jump->jf;
    case BPF_JGT:
        return left > right ? jump->jt : jump->jf;
    case BPF_JGE:
        return left >= right ? jump->jt : jump->jf;
    case BPF_JSET:
        return left & right ? jump->jt : jump->jf;
    default:
        return jump->k;
    }
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
                     const uint32_t *memory)
{
    switch (BPF_MODE(step->code)) {
    case BPF_ABS:
        return ((const uint32_t *)data)[step->k / sizeof(uint32_t)];
    case BPF_MEM:
        return memory[step->k];
    case BPF_LEN:
        return sizeof *data;
    default:
        return step->k;
    }
}

static uint32_t interpret(const struct sock_filter *step, const struct seccomp_data *data)
{
    uint32_t memory[BPF_MEMWORDS] = {0};
    for (uint32_t accumulator = 0, index = 0;; step++) {
        const uint32_t operand = BPF_SRC(step->code) == BPF_X ? index : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            accumulator = load(step, data, memory);
            break;
        case BPF_LDX:
            index = load(step, data, memory);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step->k] = step->code == BPF_ST ? accumulator : index;
            break;
        case BPF_ALU:
            if (BPF_OP(step->code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD;
            accumulator = calculate(BPF_OP(step->code), accumulator, operand);
            break;
        case BPF_JMP:
            step += distance(step, accumulator, operand);
            break;
        case BPF_MISC:
            index = accumulator = BPF_MISCOP(step->code) == BPF_TAX ? accumulator : index;
            break;
        default:
            return BPF_RVAL(step->code) == BPF_A ? accumulator : step->k;
        }
    }
}

/* The lower an action is as a signed number, the stricter. Of equals, the latest filter's holds. */
uint32_t filter_judge(const struct filter *latest, const struct system_request *request,
                      uintptr_t address)
{
    struct seccomp_data data = {(int32_t)request->number, OWN_ARCHITECTURE, address, {0}};
    memcpy(data.args, request->arguments, sizeof data.args);
    uint32_t verdict = SECCOMP_RET_ALLOW;
    for (const struct filter *filter = latest; filter; filter = filter->earlier) {
        const uint32_t answer = interpret(filter->own_code, &data);
        if ((int32_t)(answer & SECCOMP_RET_ACTION_FULL) <
            (int32_t)(verdict & SECCOMP_RET_ACTION_FULL))
            verdict = answer;
    }
    return verdict;
}

/* Installs random seccomp filters, each of which computes an errno from a call's arguments, and
 * prints the answers. They are the kernel's in a plain run, and the shim's under the translator. */
#include "tests/hosts/sandbox.h"

#include <errno.h>

enum { FILTERS = 60, STEPS = 60, CALLS = 4 };

static uint32_t draw(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32) % limit;
}

/* `room` is how far a jump may go. A divisor in the index register could be zero, which kills. */
static struct sock_filter random_step(uint32_t room)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND,
                                          BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH};
    static const uint16_t comparisons[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t others[] = {BPF_ST,
                                      BPF_STX,
                                      BPF_LD | BPF_MEM,
                                      BPF_LDX | BPF_MEM,
                                      BPF_LD | BPF_LEN,
                                      BPF_LDX | BPF_LEN,
                                      BPF_LD | BPF_IMM,
                                      BPF_LDX | BPF_IMM,
                                      BPF_MISC | BPF_TAX,
                                      BPF_MISC | BPF_TXA,
                                      BPF_ALU | BPF_NEG};
    const uint16_t source = draw(2) ? BPF_X : BPF_K;
    const uint16_t operation = operations[draw(ARRAY_LENGTH(operations))];
    switch (draw(8)) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 4 * draw(12));
    case 1:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | comparisons[draw(4)] | source, draw(40),
                                            (uint8_t)draw(room), (uint8_t)draw(room));
    case 2:
        return draw(2) ? (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, draw(room))
                       : (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 1 + draw(9));
    case 3:
    case 4:
        return (struct sock_filter)BPF_STMT(others[draw(ARRAY_LENGTH(others))], draw(2));
    default:
        return (struct sock_filter)BPF_STMT(BPF_ALU | operation | source,
                                            draw(operation & BPF_LSH ? 32 : 5000));
    }
}

int main(void)
{
    for (int round = 0; round < FILTERS; round++) {
        struct sock_filter code[STEPS + 8] = {
            BPF_STMT(BPF_ST, 0),
            BPF_STMT(BPF_ST, 1),
            LOAD(nr),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
            RETURN(SECCOMP_RET_ALLOW),
            [STEPS + 5] = BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x1fff),
            BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO),
            BPF_STMT(BPF_RET | BPF_A, 0)};
        for (uint32_t i = 0; i < STEPS; i++)
            code[5 + i] = random_step(STEPS - i < 3 ? STEPS - i : 3);
        install_filter(code, ARRAY_LENGTH(code));
        for (int call = 0; call < CALLS; call++) {
            long arguments[6];
            for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++)
                arguments[i] = (long)draw(1 << 30) << draw(34);
            errno = 0;
            syscall(SYS_getppid, arguments[0], arguments[1], arguments[2], arguments[3],
                    arguments[4], arguments[5]);
            printf("%d\n", errno);
        }
    }
}

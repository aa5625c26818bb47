/* Usage: generate SEED [evex]
 *
 * Prints a random x86-64 program in assembly, for run_x86_64.c to run. It always ends, it touches
 * only its own data, and it is position-independent. Its result depends on no flag that an
 * instruction may leave as it was without the manuals saying so, and on nothing below the red zone.
 */
#include "tests/differential/patterns.h"

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAYERS = 3, /* a function calls only those of the next layer */
    FUNCTIONS_PER_LAYER = 8,
    ITEMS_PER_FUNCTION = 48,
    LONGEST_BRANCH = 6,
    GENERAL_REGISTERS = 15,
    VECTOR_REGISTERS = 16,
    DATA_SIZE = 1024,
};

#define PICK(array) ((array)[below(sizeof(array) / sizeof((array)[0]))])

/* By width: 8, 4, 2 and 1 bytes. The first three are those that a translator likes to borrow. */
static const char *const general[GENERAL_REGISTERS][4] = {
    {"r10", "r10d", "r10w", "r10b"}, {"r11", "r11d", "r11w", "r11b"},
    {"rcx", "ecx", "cx", "cl"},      {"rax", "eax", "ax", "al"},
    {"rdx", "edx", "dx", "dl"},      {"rbx", "ebx", "bx", "bl"},
    {"rbp", "ebp", "bp", "bpl"},     {"rsi", "esi", "si", "sil"},
    {"rdi", "edi", "di", "dil"},     {"r8", "r8d", "r8w", "r8b"},
    {"r9", "r9d", "r9w", "r9b"},     {"r12", "r12d", "r12w", "r12b"},
    {"r13", "r13d", "r13w", "r13b"}, {"r14", "r14d", "r14w", "r14b"},
    {"r15", "r15d", "r15w", "r15b"},
};
static const char *const legacy_bytes[] = {"ah", "bh", "ch", "dh", "al", "cl"};
static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                         "s", "ns", "p", "np", "l", "ge", "le", "g"};
static const char *const operations[] = {"add", "adc", "sub", "sbb", "xor", "cmp", "or", "mov"};
static const int32_t red_zone_slots[] = {-8, -16, -24, -72, -128};

struct place {
    uint32_t function;
    uint32_t item;
    uint32_t scratch; /* a register that stays the same throughout the item */
};

static uint64_t random_state;
static bool with_evex;

static uint64_t random_word(void)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return random_state ^ random_state >> 29;
}

static uint32_t below(size_t limit)
{
    return (uint32_t)((random_word() >> 32) % limit);
}

static uint32_t pick_register(void)
{
    return below(2) ? below(3) : below(GENERAL_REGISTERS);
}

static void print_label(uint32_t function, int64_t item)
{
    item = item < 0 ? 0 : item;
    printf(".Litem_%u_%ld", function, item > ITEMS_PER_FUNCTION ? ITEMS_PER_FUNCTION : item);
}

/* patterns.h lists the codes. */
static void print_operand(char code, const struct place *place)
{
    static const char widths[] = "qdwb";
    const uint32_t next_layer = (place->function / FUNCTIONS_PER_LAYER + 1) * FUNCTIONS_PER_LAYER;
    if (code == 'm' && below(2))
        code = 'r';
    switch (code) {
    case 'q':
    case 'd':
    case 'w':
    case 'b':
        printf("%%%s", general[pick_register()][strchr(widths, code) - widths]);
        break;
    case 'Q':
        printf("%%%s", general[place->scratch][0]);
        break;
    case 'h':
        printf("%%%s", PICK(legacy_bytes));
        break;
    case 'x':
    case 'y':
    case 'z':
        printf("%%%cmm%u", code, below(code == 'z' ? 2 * VECTOR_REGISTERS : VECTOR_REGISTERS));
        break;
    case 'm':
        printf("%d(%%rsp)", PICK(red_zone_slots));
        break;
    case 'r':
        printf("data+%u(%%rip)", below(DATA_SIZE - 64));
        break;
    case 'a':
        printf("data+%u(%%rip)", below(DATA_SIZE / 64) * 64);
        break;
    case 'i':
        printf("$%d", (int32_t)random_word());
        break;
    case 'I':
        printf("$%#lx", random_word());
        break;
    case 's':
        printf("$%u", below(4) ? below(32) : 0);
        break;
    case 'c':
        printf("%s", PICK(conditions));
        break;
    case 'o':
        printf("%s", PICK(operations));
        break;
    case 'f':
        print_label(place->function, place->item + 1 + below(LONGEST_BRANCH));
        break;
    case 'k':
        print_label(place->function, (int64_t)place->item - below(LONGEST_BRANCH));
        break;
    case 'n':
        printf("laps+%u(%%rip)", 8 * (place->function * ITEMS_PER_FUNCTION + place->item));
        break;
    case 'p':
        printf("function_%u", next_layer + below(FUNCTIONS_PER_LAYER));
        break;
    default:
        errx(1, "no operand @%c", code);
    }
}

static const char *pick_pattern(const struct place *place)
{
    const uint32_t roll = below(100);
    if (roll < 4 && place->function / FUNCTIONS_PER_LAYER < LAYERS - 1)
        return PICK(call_patterns);
    if (roll < 22)
        return PICK(branch_patterns);
    if (roll < 23)
        return PICK(kernel_patterns);
    if (roll < 30)
        return PICK(x87_and_sse_patterns);
    if (roll < 36 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return PICK(vex_patterns);
    if (roll < 50 && with_evex)
        return PICK(evex_patterns);
    return PICK(integer_patterns);
}

static void print_function(uint32_t function)
{
    printf("function_%u:\n", function);
    for (size_t slot = 0; slot < sizeof red_zone_slots / sizeof *red_zone_slots; slot++)
        printf("mov %%%s, %d(%%rsp)\n", general[pick_register()][0], red_zone_slots[slot]);
    for (uint32_t item = 0; item < ITEMS_PER_FUNCTION; item++) {
        const struct place place = {function, item, pick_register()};
        print_label(function, item);
        printf(": ");
        for (const char *at = pick_pattern(&place); *at; at++)
            if (*at == '@')
                print_operand(*++at, &place);
            else
                putchar(*at);
        putchar('\n');
    }
    print_label(function, ITEMS_PER_FUNCTION);
    puts(below(2) ? ": ret" : ": jmp fold");
}

/* As for the imports of a program that is bound at start-up, whose slots are read-only. */
static void print_stubs(void)
{
    for (uint32_t function = 0; function < LAYERS * FUNCTIONS_PER_LAYER; function++)
        printf(".balign 16; function_%1$u_stub: %2$s jmp *function_%1$u_slot(%%rip)\n", function,
               below(2) ? "endbr64;" : "");
    puts(".balign 16; .globl slots; slots:");
    for (uint32_t function = 0; function < LAYERS * FUNCTIONS_PER_LAYER; function++)
        printf("function_%1$u_slot: .quad function_%1$u\n", function);
}

/* Mixes the registers and flags into `digest` and changes none, so that a wrong value shows at the
 * end even if it is overwritten. */
static void print_fold(void)
{
    puts("fold: push %rbx; push %rax; mov digest(%rip), %rbx; crc32q 8(%rsp), %rbx");
    for (size_t index = 0; index < GENERAL_REGISTERS; index++)
        printf("crc32 %%%s, %%rbx\n", general[index][0]);
    puts("lahf; seto %al; crc32 %ax, %ebx; mov %rbx, digest(%rip); pop %rax; pop %rbx; ret");
}

static void print_register_transfer(bool loading)
{
    const int width = with_evex ? 2 : __builtin_cpu_supports("avx2") != 0;
    const char *const moves[] = {"movdqu", "vmovdqu", "vmovdqu64"};
    for (uint32_t index = 0; index < GENERAL_REGISTERS; index++)
        printf(loading ? "mov registers+%2$u(%%rip), %%%1$s\n"
                       : "mov %%%1$s, registers+%2$u(%%rip)\n",
               general[index][0], 8 * index);
    for (uint32_t index = 0; index < (with_evex ? 2U : 1U) * VECTOR_REGISTERS; index++)
        printf(loading ? "%1$s vectors+%4$u(%%rip), %%%2$cmm%3$u\n"
                       : "%1$s %%%2$cmm%3$u, vectors+%4$u(%%rip)\n",
               moves[width], "xyz"[width], index, 64 * index);
    for (uint32_t index = 0; index < 4; index++)
        printf("%s floats+%u(%%rip)\n", loading ? "fildl" : "fstpt", 16 * index);
}

static void print_entry(void)
{
    puts(".text; .balign 4096; .globl code_start, code_end\n"
         "code_start: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
         "mov %rsp, caller_stack(%rip); lea stack_top(%rip), %rsp");
    print_register_transfer(true);
    puts(with_evex ? "kmovw %eax, %k1; cmp %rax, %rcx" : "cmp %rax, %rcx");
    for (uint32_t function = 0; function < FUNCTIONS_PER_LAYER; function++)
        printf("call function_%u; call fold\n", function);
    print_register_transfer(false);
    puts("mov caller_stack(%rip), %rsp\n"
         "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
}

static void print_random_bytes(const char *label, size_t size)
{
    printf("%s:\n", label);
    for (; size; size -= sizeof(uint64_t))
        printf(".quad %#lx\n", random_word());
}

static void print_data(void)
{
    puts(".data; .balign 4096; .globl state_start, state_end, digest, resume, forbidden, data_end\n"
         "state_start:");
    print_random_bytes("data", DATA_SIZE);
    print_random_bytes("vectors", 2 * VECTOR_REGISTERS * 64);
    print_random_bytes("registers", GENERAL_REGISTERS * 8);
    print_random_bytes("floats", 4 * 16);
    printf("laps: .fill %d, 8, 2\n", LAYERS * FUNCTIONS_PER_LAYER * ITEMS_PER_FUNCTION);
    puts("digest: .quad 0; resume: .quad 0; state_end: caller_stack: .quad 0\n"
         ".balign 4096; forbidden: .zero 4096 + 65536; stack_top: data_end:\n"
         ".section .note.GNU-stack, \"\", @progbits");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: generate SEED [evex]");
    random_state = strtoull(argv[1], NULL, 0) * UINT64_C(0x9e3779b97f4a7c15);
    with_evex = argc > 2;
    print_entry();
    print_fold();
    for (uint32_t function = 0; function < LAYERS * FUNCTIONS_PER_LAYER; function++)
        print_function(function);
    print_stubs();
    puts("code_end:");
    print_data();
    return fclose(stdout) != 0;
}

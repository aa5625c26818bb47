/* Faults in every way that an instruction can, above all in those that a translator rewrites. The
 * handler must see the pc, address, stack pointer, registers and flags that the processor gives. */
#include "tests/hosts/host.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, ARITHMETIC_FLAGS = 0x8d5, FLAGS_SET = 0x891 };

/* Each case gets `operand` in rdi and `stack` in rsp, and known values in the other registers. */
void enter(const char *code, uintptr_t operand, uintptr_t stack);
extern const char undefined[], invalid[], divide[], breakpoint[], privileged[], load[],
    store_relative[], misaligned[], jump[], call[], jump_through[], call_through[], call_direct[],
    return_plain[], return_popping[], copy[];
extern const char constant[];
__asm__(".text\n"
        "enter: mov %rdi, %r9; mov %rsi, %rdi; push $0x891; popf; mov %rdx, %rsp\n"
        "       mov $100, %eax; mov $101, %ecx; mov $0, %edx; mov $110, %r10d; mov $111, %r11d\n"
        "       lea constant(%rip), %rsi; jmp *%r9\n"
        "undefined: ud2\n"
        "invalid: .byte 0x06\n" /* push %es */
        "divide: div %rdx\n"
        "breakpoint: int3\n"
        "privileged: hlt\n"
        "load: add (%rdi), %r10\n"
        "store_relative: mov %r11, constant(%rip)\n"
        "misaligned: movaps (%rdi), %xmm0\n"
        "jump: jmp *%rdi\n"
        "call: call *%rdi\n"
        "jump_through: jmp *(%rdi)\n"
        "call_through: call *(%rdi)\n"
        "call_direct: call undefined\n"
        "return_plain: ret\n"
        "return_popping: ret $16\n"
        "copy: rep movsb\n"
        ".section .rodata\nconstant: .zero 128\n.text");

struct fault {
    const char *code;
    char *operand, *stack;
    int number;
    const char *pc, *address;
    int pushed, copied;
};

static sigjmp_buf back;
static siginfo_t seen;
static gregset_t registers;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number;
    seen = *info;
    memcpy(registers, ((ucontext_t *)context)->uc_mcontext.gregs, sizeof registers);
    siglongjmp(back, 1);
}

static bool is_delivered(const struct fault *fault)
{
    if (!sigsetjmp(back, 1))
        enter(fault->code, (uintptr_t)fault->operand, (uintptr_t)fault->stack);
    /* Division leaves the flags undefined, even when it faults. */
    return seen.si_signo == fault->number && seen.si_addr == fault->address &&
           registers[REG_RIP] == (greg_t)fault->pc &&
           registers[REG_RSP] == (greg_t)(fault->stack - fault->pushed) &&
           registers[REG_RAX] == 100 && registers[REG_RCX] == 101 - fault->copied &&
           registers[REG_R10] == 110 && registers[REG_R11] == 111 &&
           (fault->code == divide || (registers[REG_EFL] & ARITHMETIC_FLAGS) == FLAGS_SET);
}

static void install_handlers(void)
{
    static char alternate[1 << 16];
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    CHECK(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        CHECK(!sigaction(numbers[i], &action, NULL));
}

int main(void)
{
    /* Pages: data, forbidden, code, forbidden. */
    char *const data = mmap(NULL, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *const hole = data + PAGE, *const code = hole + PAGE, *const end = code + PAGE;
    char *const stack = data + PAGE / 2, *const wild = (char *)0x1234567812345678;
    char *const past_file =
        mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, memfd_create("empty", 0), 0);
    CHECK(!mprotect(data, PAGE, PROT_READ | PROT_WRITE) && !mprotect(code, PAGE, PROT_WRITE));
    memcpy(end - 3, (const uint8_t[]){0x90, 0xb8, 1}, 3); /* nop, and the start of mov $1, %eax */
    CHECK(!mprotect(code, PAGE, PROT_READ | PROT_EXEC) && past_file != MAP_FAILED);
    install_handlers();

    const struct fault faults[] = {
        {undefined, NULL, stack, SIGILL, undefined, undefined, 0, 0},
        {invalid, NULL, stack, SIGILL, invalid, invalid, 0, 0},
        {divide, NULL, stack, SIGFPE, divide, divide, 0, 0},
        {breakpoint, NULL, stack, SIGTRAP, breakpoint + 1, NULL, 0, 0},
        {privileged, NULL, stack, SIGSEGV, privileged, NULL, 0, 0},
        {load, hole, stack, SIGSEGV, load, hole, 0, 0},
        {load, past_file, stack, SIGBUS, load, past_file, 0, 0},
        {store_relative, NULL, stack, SIGSEGV, store_relative, constant, 0, 0},
        {misaligned, data + 1, stack, SIGSEGV, misaligned, NULL, 0, 0},
        {jump, NULL, stack, SIGSEGV, NULL, NULL, 0, 0},
        {jump, hole, stack, SIGSEGV, hole, hole, 0, 0},
        {jump, data, stack, SIGSEGV, data, data, 0, 0},
        {jump, past_file, stack, SIGBUS, past_file, past_file, 0, 0},
        {jump, end - 3, stack, SIGSEGV, end - 2, end, 0, 0},
        {jump, wild, stack, SIGSEGV, jump, NULL, 0, 0},
        {call, NULL, stack, SIGSEGV, NULL, NULL, 8, 0},
        {call, data, code, SIGSEGV, call, code - 8, 0, 0},
        {jump_through, hole, stack, SIGSEGV, jump_through, hole, 0, 0},
        {call_through, hole, stack, SIGSEGV, call_through, hole, 0, 0},
        {call_through, data, code, SIGSEGV, call_through, code - 8, 0, 0},
        {call_direct, NULL, code, SIGSEGV, call_direct, code - 8, 0, 0},
        {return_plain, NULL, hole, SIGSEGV, return_plain, hole, 0, 0},
        {return_plain, NULL, data, SIGSEGV, NULL, NULL, -8, 0},
        {return_popping, NULL, hole, SIGSEGV, return_popping, hole, 0, 0},
        {copy, hole - 1, stack, SIGSEGV, copy, hole, 0, 1},
    };
    /* Twice, because the second time the code is already translated and linked. */
    int wrong = 0;
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(faults); i++)
        if (!is_delivered(&faults[i / 2])) {
            warnx("case %zu: signal %d at %llx for %p", i / 2, seen.si_signo, registers[REG_RIP],
                  seen.si_addr);
            wrong++;
        }
    CHECK(!wrong);
    puts("ok");
}

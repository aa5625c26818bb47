/* Calls that never return, returns that were never called, overlapping instructions, odd prefixes,
 * code on the stack, and what `syscall` leaves in rcx and r11. Each piece must give 1. */
#include "tests/hosts/code.h"

typedef int32_t piece(void);
piece reads_own_address, returns_to_pushed_address, skips_inline_data, uses_retpoline, drops_frames,
    jumps_into_instruction, jumps_over_lock, has_prefixes, calls_through_stack, counts_in_ecx,
    sees_system_call_registers, has_no_stack, is_one_long_block, recurses_deeply;

__asm__(
    ".text\n"
    "equal: sete %al; movzbl %al, %eax; ret\n"
    "reads_own_address: call 1f; 1: pop %rax; lea 1b(%rip), %rcx; cmp %rax, %rcx; jmp equal\n"
    "returns_to_pushed_address: lea equal(%rip), %rax; push %rax; cmp %eax, %eax; ret\n"
    "skips_inline_data: call 1f; .byte 0x06, 0x0f, 0x0b; cmp $6, %al; jmp equal\n"
    "1: mov (%rsp), %rax; mov (%rax), %al; addq $3, (%rsp); ret\n"
    "uses_retpoline: lea equal(%rip), %r11; cmp %eax, %eax; call 2f\n"
    "1: pause; lfence; jmp 1b; 2: mov %r11, (%rsp); ret\n"
    "drops_frames: call 1f; jmp equal; 1: call 2f; ud2; 2: call 3f; ud2\n"
    "3: add $16, %rsp; cmp %eax, %eax; ret\n"
    /* The immediate is `inc %ecx; nop; nop`. */
    "jumps_into_instruction: xor %ecx, %ecx; 1: mov $0x9090c1ff, %eax; jecxz 1b + 1\n"
    "cmp $1, %ecx; jmp equal\n"
    "jumps_over_lock: movl $0, -8(%rsp); 1: lock incl -8(%rsp); cmpl $1, -8(%rsp); je 1b + 1\n"
    "cmpl $2, -8(%rsp); jmp equal\n"
    "has_prefixes: endbr64; lea 1f(%rip), %rax; notrack jmp *%rax; 1: .byte 0xf2; call 3f\n"
    ".byte 0x67; call 4f; .byte 0x66, 0x66, 0x48; call 3f; cmp %eax, %eax\n"
    ".byte 0x3e; je 2f; ud2; 2: .byte 0xf2; jmp equal; 3: rep ret; 4: .byte 0xf2; ret\n"
    "calls_through_stack: lea 1f(%rip), %rax; mov %rax, -8(%rsp); call *-8(%rsp)\n"
    "push %rax; call *(%rsp); pop %rax; jmp equal; 1: cmp %eax, %eax; ret\n"
    "counts_in_ecx: movabs $0x500000003, %rcx; xor %eax, %eax; 1: inc %eax; addr32 loop 1b\n"
    "cmp $3, %eax; jmp equal\n"
    "sees_system_call_registers: mov $110, %eax; stc; pushf; syscall; 1: pushf; pop %rsi\n"
    "pop %rdx; lea 1b(%rip), %rax; xor %rax, %rcx; xor %rdx, %r11; xor %rdx, %rsi\n"
    "or %r11, %rcx; or %rsi, %rcx; jmp equal\n"
    "has_no_stack: mov %rsp, %rdx; xor %esp, %esp; lea 1f(%rip), %rax; jmp *%rax\n"
    "1: mov $110, %eax; syscall; xchg %rdx, %rsp; test %rdx, %rdx; jmp equal\n"
    "is_one_long_block: xor %eax, %eax; .rept 20000; lea 1(%rax), %eax; .endr\n"
    "cmp $20000, %eax; jmp equal\n"
    "recurses_deeply: mov $100000, %ecx; xor %eax, %eax; call 1f; cmp $100000, %eax; jmp equal\n"
    "1: dec %ecx; jz 2f; call 1b; 2: inc %eax; ret\n");

static int32_t runs_on_stack(void)
{
    _Alignas(PAGE) uint8_t code[PAGE];
    CHECK(!mprotect(code, PAGE, WRITABLE | RUNNABLE));
    emit(code, 0);
    const int32_t first = run(code, 0);
    emit(code, 1);
    return run(code, 0) - first;
}

int main(void)
{
    piece *const pieces[] = {reads_own_address,
                             returns_to_pushed_address,
                             skips_inline_data,
                             uses_retpoline,
                             drops_frames,
                             jumps_into_instruction,
                             jumps_over_lock,
                             has_prefixes,
                             calls_through_stack,
                             counts_in_ecx,
                             sees_system_call_registers,
                             has_no_stack,
                             is_one_long_block,
                             recurses_deeply,
                             runs_on_stack};
    /* Often enough for a translator to link and optimise them. */
    for (int round = 0; round < 100; round++)
        for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++)
            if (pieces[i]() != 1)
                errx(1, "piece %zu failed in round %d", i, round);
    puts("ok");
}

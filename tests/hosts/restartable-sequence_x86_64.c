/* Spins inside a restartable sequence, as per-CPU allocators use them. A signal must abort it. */
#include "tests/hosts/host.h"

#include <signal.h>

/* From glibc 2.35. */
extern const intptr_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

/* Returns 1 if it was aborted, and 0 if it saw `ticks` rise inside the sequence. */
int32_t spin_in_sequence(intptr_t area_offset, volatile const int32_t *ticks);
__asm__(".data\n.balign 32\n"
        "descriptor: .long 0, 0; .quad 1f, 3f - 1f, 4f\n"
        ".text\n"
        "spin_in_sequence: lea descriptor(%rip), %rax; mov %rax, %fs:8(%rdi)\n"
        "1: mov (%rsi), %eax\n"
        "2: cmp (%rsi), %eax; je 2b\n"
        "3: xor %eax, %eax; ret\n"
        ".long 0x53053053\n"
        "4: mov $1, %eax; ret");

static volatile int32_t ticks;

static void on_tick(int number)
{
    (void)number;
    ticks++;
}

int main(void)
{
    SKIP_UNLESS(&__rseq_size && __rseq_size, "libc has registered no restartable sequence area");
    signal(SIGALRM, on_tick);
    tick_every(1000);
    for (int i = 0; i < 20; i++)
        CHECK(spin_in_sequence(__rseq_offset, &ticks) == 1);
    puts("ok");
}

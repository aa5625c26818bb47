/* Runs new code with the alignment-check flag set, as the JVM does when it identifies the
 * processor: from its own text and from writable memory, at every alignment. Only its own
 * misaligned load may fault. */
#include "tests/hosts/code.h"

#include <signal.h>
#include <ucontext.h>

enum { ALIGNMENT_CHECK = 0x40000 };

extern const char checked[], checked_end[];
__asm__(".text\n"
        "checked: pushf; orl $0x40000, (%rsp); popf; lea 1f(%rip), %r11; call *%r11\n"
        "mov $110, %eax; syscall; movslq %edi, %rdi; mov (%rsp, %rdi), %eax\n"
        "pushf; pop %rax; pushf; andl $~0x40000, (%rsp); popf; and $0x40000, %eax; ret\n"
        "1: xor %ecx, %ecx; 2: inc %ecx; cmp $3, %ecx; jne 2b; ret\n"
        "checked_end:");

static volatile int faults;

static void on_misaligned(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDI] = 0;
    faults++;
}

int main(void)
{
    uint8_t *const page = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    CHECK(!sigaction(SIGBUS,
                     &(struct sigaction){.sa_sigaction = on_misaligned,
                                         .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)},
                     NULL));
    CHECK(run(checked, 0) == ALIGNMENT_CHECK);
    for (int i = 0; i < 16; i++) {
        memcpy(page + 129 * i, checked, (size_t)(checked_end - checked));
        CHECK(run(page + 129 * i, 0) == ALIGNMENT_CHECK);
    }
    CHECK(faults == 0 && run(checked, 1) == ALIGNMENT_CHECK && faults == 1);
    puts("ok");
}

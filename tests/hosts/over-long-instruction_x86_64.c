/* Runs an instruction of more than 15 bytes, which faults, and goes on behind it. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <ucontext.h>

enum { LENGTH = 17, TIMES = 3 };

void run_over_long(void);
__asm__(".text\nrun_over_long: .fill 16, 1, 0x66; nop; ret");

static volatile int faults;

static void skip(int number, siginfo_t *info, void *context)
{
    greg_t *const pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    CHECK(number == SIGSEGV && info->si_code == SI_KERNEL && *pc == (greg_t)run_over_long);
    *pc += LENGTH;
    faults++;
}

int main(void)
{
    CHECK(!sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = skip, .sa_flags = SA_SIGINFO},
                     NULL));
    for (int i = 0; i < TIMES; i++)
        run_over_long();
    CHECK(faults == TIMES);
    puts("ok");
}

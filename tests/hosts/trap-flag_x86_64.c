/* Single-steps itself by setting the trap flag. It must get one trap after each instruction, at its
 * own addresses. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <ucontext.h>

void step_through(void);
extern const char second[], callee[], returned[], after_jump[];
__asm__(".text\n"
        "step_through: pushf; orl $0x100, (%rsp); popf; nop\n"
        "second: call callee\n"
        "returned: jmp after_jump\n"
        "callee: ret\n"
        "after_jump: ret");

static const char *volatile seen[4];
static volatile size_t traps;

static void on_trap(int number, siginfo_t *info, void *context)
{
    greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)number, (void)info;
    seen[traps++] = (const char *)registers[REG_RIP];
    if (traps == ARRAY_LENGTH(seen))
        registers[REG_EFL] &= ~0x100;
}

int main(void)
{
    CHECK(!sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
                     NULL));
    step_through();
    CHECK(traps == 4 && seen[0] == second && seen[1] == callee);
    CHECK(seen[2] == returned && seen[3] == after_jump);
    churn(100);
    puts("ok");
}

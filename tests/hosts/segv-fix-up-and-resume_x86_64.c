/* Faults on a protected page; the handler either unprotects it or skips the load and supplies a
 * value. It must see the exact faulting instruction and registers, and its edits must take effect.
 */
#include "tests/hosts/host.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

long load(long *from, long marker);
extern char load_at[], load_after[];
__asm__(".text\nload: mov %rsi, %rcx; lea 1(%rsi), %rax\n"
        "load_at: mov (%rdi), %rax\nload_after: xor %ecx, %ecx; ret");
static long *page;
static volatile long faults, wrong_pc, wrong_registers;

static void on_fault(int number, siginfo_t *info, void *context)
{
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    wrong_pc += number != SIGSEGV || info->si_addr != page || r[REG_RIP] != (greg_t)load_at;
    wrong_registers += r[REG_RCX] != faults || r[REG_RAX] != faults + 1;
    if (faults++ % 2)
        mprotect(page, 4096, PROT_READ);
    else
        r[REG_RAX] = 77, r[REG_RIP] = (greg_t)load_after;
}

int main(void)
{
    struct sigaction old, action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK(!sigaction(SIGSEGV, &action, &old) && old.sa_handler == SIG_DFL);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < 200; i++) {
        CHECK(!mprotect(page, 4096, PROT_NONE) && load(page, i) == (i % 2 ? 0 : 77));
        churn(5);
    }
    CHECK(faults == 200 && !wrong_pc);
    CHECK(!wrong_registers);
    puts("ok");
}

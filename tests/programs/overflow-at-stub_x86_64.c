/* A call of a bound import faults as it pushes its return address, so the stub never runs. */
#include "tests/hosts/host.h"
#include "tests/oracles/region.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static sigjmp_buf back;
static char signal_stack[1 << 16];
static char *forbidden;

static void go_back(int number)
{
    siglongjmp(back, number);
}

static void overflow(void)
{
    for (volatile int lap = 0; lap < 3; lap++)
        if (!sigsetjmp(back, 1))
            __asm__ volatile("mov %0, %%rsp; call getpgrp@PLT" : : "r"(forbidden + PAGE));
    CHECK(getpgrp() >= 0);
}

int main(void)
{
    const stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    const struct sigaction action = {.sa_handler = go_back, .sa_flags = SA_ONSTACK};
    forbidden = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(forbidden != MAP_FAILED && !sigaltstack(&stack, NULL));
    CHECK(!sigaction(SIGSEGV, &action, NULL));
    measure("empty", do_nothing);
    measure("overflow", overflow);
}

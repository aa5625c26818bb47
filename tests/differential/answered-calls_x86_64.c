/* Has probe_client_x86_64.c answer and repeat system calls, in regions of region.h. It prints how
 * many signals the region `storm` had. */
#include "tests/differential/probe_client.h"
#include "tests/hosts/host.h"
#include "tests/oracles/region.h"

#include <signal.h>
#include <ucontext.h>

enum { STORM_SIGNALS = 2000 };

int64_t call_kernel(int64_t first, int64_t second, int64_t third, int64_t number, int64_t unused,
                    int64_t request);
extern const char at_system_call[];
__asm__(".text; call_kernel: mov %rcx, %rax; at_system_call: syscall; ret");

static int64_t process, number, request, result;
static volatile uint64_t signals, signals_before_call;

/* It has no branch, so that every signal costs the same. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    signals++;
    signals_before_call +=
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)at_system_call;
}

static void make_call(void)
{
    result = call_kernel(process, SIGALRM, 0, number, 0, request);
}

static void measure_call(const char *name, int64_t call, int64_t asked, int64_t expected,
                         uint64_t expected_signals)
{
    number = call;
    request = asked;
    signals = signals_before_call = 0;
    measure(name, make_call);
    CHECK(result == expected && signals == expected_signals);
}

static void make_both_calls(void)
{
    static sigset_t none, blocked;
    sigprocmask(SIG_SETMASK, &none, &blocked);
    for (int round = 0; round < 200; round++)
        CHECK(call_kernel(0, 0, 0, SYS_getpid, 0, PLEASE_REPEAT) == ANSWER &&
              call_kernel(0, 0, 0, SYS_getpid, 0, PLEASE_ANSWER) == ANSWER);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

int main(void)
{
    sigset_t timer;
    process = getpid();
    CHECK(!sigaction(SIGALRM,
                     &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL));
    measure_call("plain", SYS_getpid, 0, process, 0);
    measure_call("answered", SYS_kill, PLEASE_ANSWER, ANSWER, 0);
    measure_call("repeated", SYS_getpid, PLEASE_REPEAT, ANSWER, 0);
    measure_call("signalled", SYS_kill, 0, 0, 1);
    measure_call("signalled-and-repeated", SYS_kill, PLEASE_REPEAT, ANSWER, ATTEMPTS);
    CHECK(signals_before_call == ATTEMPTS - 1);

    CHECK(!sigemptyset(&timer) && !sigaddset(&timer, SIGALRM) &&
          !sigprocmask(SIG_BLOCK, &timer, NULL));
    measure("calm", make_both_calls);
    signals = 0;
    tick_every(100);
    while (signals < STORM_SIGNALS)
        measure("storm", make_both_calls);
    printf("%lu\n", signals);
}

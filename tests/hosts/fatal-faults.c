/* Children fault with no usable handler: none, an ignored or blocked signal, a one-shot handler
 * that returns, and a handler that faults itself. Each must die of SIGSEGV and not loop. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <sys/resource.h>

enum way { UNHANDLED, IGNORED, BLOCKED, ONE_SHOT, HANDLER_FAULTS, WILD_HANDLER, WAYS };

static volatile int *volatile nowhere;
static void (*volatile no_function)(void);

static void do_nothing(int number)
{
    (void)number;
}

static void fault(int by_jump)
{
    if (by_jump)
        no_function(); // NOLINT(clang-analyzer-core.CallAndMessage): under test
    *nowhere = 1;
}

static void prepare(enum way way)
{
    void (*const handlers[WAYS])(int) = {SIG_DFL,    SIG_IGN, do_nothing,
                                         do_nothing, fault,   (void (*)(int))64};
    const struct sigaction action = {.sa_handler = handlers[way],
                                     .sa_flags = way == ONE_SHOT ? (int)SA_RESETHAND : 0};
    sigset_t all;
    CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigfillset(&all));
    if (way == BLOCKED)
        sigprocmask(SIG_BLOCK, &all, NULL);
}

int main(void)
{
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    for (int i = 0; i < 2 * WAYS; i++) {
        const pid_t child = fork();
        if (!child) {
            prepare((enum way)(i / 2));
            churn(10);
            fault(i % 2);
            _exit(0);
        }
        const int status = wait_for(child);
        if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGSEGV)
            errx(1, "case %d: status %#x", i, (unsigned)status);
    }
    puts("ok");
}

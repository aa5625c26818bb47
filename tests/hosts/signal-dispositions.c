/* sigaction reports back what was set; masks, one-shot and re-entrant handlers work as asked;
 * queued signals keep their order and values; ignored and blocked signals survive exec. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <signal.h>

static sigset_t mask_inside;
static volatile int runs, depth, deepest, values[50];

static bool is_blocked(int number)
{
    sigset_t mask;
    return !sigprocmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, number);
}

static void change_mask(int how, int number)
{
    sigset_t set;
    CHECK(!sigemptyset(&set) && !sigaddset(&set, number) && !sigprocmask(how, &set, NULL));
}

static void note(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    sigprocmask(SIG_BLOCK, NULL, &mask_inside);
    values[runs++] = info->si_value.sival_int;
}

static void raise_again(int number)
{
    deepest = ++depth > deepest ? depth : deepest;
    if (++runs < 5)
        raise(number);
    depth--;
}

static void check_one_shot_with_mask(void)
{
    struct sigaction old,
        action = {.sa_sigaction = note, .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaddset(&action.sa_mask, SIGSEGV);
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &old));
    CHECK(old.sa_sigaction == note && sigismember(&old.sa_mask, SIGSEGV));
    CHECK(!sigismember(&old.sa_mask, SIGINT) && !(old.sa_flags & (SA_ONSTACK | SA_RESTART)));
    CHECK(!raise(SIGUSR1) && runs == 1 && !is_blocked(SIGSEGV) && !is_blocked(SIGUSR1));
    CHECK(sigismember(&mask_inside, SIGSEGV) && sigismember(&mask_inside, SIGUSR1));
    CHECK(!sigismember(&mask_inside, SIGINT));
    CHECK(!sigaction(SIGUSR1, NULL, &old) && old.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGKILL, &action, NULL) == -1 && errno == EINVAL);
}

static void check_nesting(int flags, int expected_depth)
{
    struct sigaction old;
    runs = deepest = 0;
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = raise_again, .sa_flags = flags},
                     NULL));
    CHECK(!sigaction(SIGUSR1, NULL, &old) && !(old.sa_flags & SA_SIGINFO));
    CHECK(!raise(SIGUSR1) && runs == 5 && deepest == expected_depth);
}

static void check_queue(int number, int length)
{
    runs = 0;
    CHECK(!sigaction(number, &(struct sigaction){.sa_sigaction = note, .sa_flags = SA_SIGINFO},
                     NULL));
    change_mask(SIG_BLOCK, number);
    for (int i = 0; i < length; i++)
        CHECK(!sigqueue(getpid(), number, (union sigval){.sival_int = i + 1}));
    churn(100);
    CHECK(runs == 0);
    change_mask(SIG_UNBLOCK, number);
    for (int i = 0; i < length; i++)
        CHECK(runs == length && values[i] == i + 1);
}

static void check_inherited(void)
{
    sigset_t pending;
    CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN && signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    CHECK(is_blocked(SIGSEGV) && is_blocked(SIGUSR2) && !is_blocked(SIGINT));
    CHECK(!sigpending(&pending) && sigismember(&pending, SIGUSR2));
    puts("ok");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return check_inherited(), 0;
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction old;
        CHECK(sigaction(number, NULL, &old) || old.sa_handler == SIG_DFL ||
              old.sa_handler == SIG_IGN);
    }
    check_one_shot_with_mask();
    check_nesting(0, 1);
    check_nesting(SA_NODEFER, 5);
    check_queue(SIGRTMIN, 50);
    check_queue(SIGRTMAX, 50);
    check_queue(SIGSEGV, 1);
    check_queue(SIGILL, 1);
    signal(SIGTRAP, SIG_IGN);
    change_mask(SIG_BLOCK, SIGSEGV);
    change_mask(SIG_BLOCK, SIGUSR2);
    CHECK(!raise(SIGTRAP) && !raise(SIGUSR2));
    execl(argv[0], argv[0], "again", (char *)NULL);
    err(1, "exec");
}

/* Installs handlers through libc's older functions. Each must report the handler that another one
 * set, and a handler so installed may interrupt a hooked call. system must put handlers back. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <sys/random.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile int ticks;

static void draw(int number)
{
    char bytes[8];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        abort();
    ticks += number != 0;
}

static void do_nothing(int number)
{
    (void)number;
}

int main(void)
{
    sighandler_t (*const installers[])(int, sighandler_t) = {signal, sigset, ssignal, sysv_signal};
    struct sigaction action;
    for (size_t i = 0; i < ARRAY_LENGTH(installers); i++) {
        signal(SIGINT, do_nothing);
        CHECK(installers[i](SIGINT, draw) == do_nothing && signal(SIGINT, draw) == draw);
    }
    CHECK(!siginterrupt(SIGINT, 1) && !system(":") && !sigaction(SIGINT, NULL, &action));
    CHECK(action.sa_handler == draw && !(action.sa_flags & (SA_RESTART | SA_SIGINFO)));
    CHECK(!raise(SIGINT) && ticks == 1);
    CHECK(sigset(SIGINT, SIG_HOLD) == draw && !raise(SIGINT) && ticks == 1);
    CHECK(sigset(SIGINT, draw) == SIG_HOLD && ticks == 2);
    CHECK(!sigignore(SIGINT) && !raise(SIGINT) && signal(SIGINT, SIG_DFL) == SIG_IGN);

    CHECK(sigset(SIGALRM, draw) == SIG_DFL);
    tick_every(500);
    while (ticks < 100)
        draw(0);
    puts("ok");
}

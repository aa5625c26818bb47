/* A blocked call is interrupted or restarted as SA_RESTART says, and its handler runs at once.
 * Calls that wait with a mask of their own run the handler under it and then restore the old one.
 */
#include "tests/hosts/host.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

static int ends[2];
static volatile int ticks, other_was_blocked;

static void on_tick(int number)
{
    sigset_t mask;
    (void)number;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    other_was_blocked = sigismember(&mask, SIGUSR1);
    if (++ticks == 5 && write(ends[1], "x", 1) != 1)
        abort();
}

static int wait_with_mask(int way, const sigset_t *mask)
{
    struct epoll_event event;
    switch (way) {
    case 0:
        return sigsuspend(mask);
    case 1:
        return ppoll(NULL, 0, NULL, mask);
    case 2:
        return pselect(0, NULL, NULL, NULL, NULL, mask);
    default:
        return epoll_pwait(epoll_create1(0), &event, 1, -1, mask);
    }
}

static void check_temporary_masks(void)
{
    sigset_t both, none, after;
    sigemptyset(&none), sigemptyset(&both), sigaddset(&both, SIGALRM), sigaddset(&both, SIGUSR1);
    CHECK(!sigprocmask(SIG_BLOCK, &both, NULL));
    for (int way = 0; way < 4; way++) {
        const int before = ticks;
        CHECK(wait_with_mask(way, &none) == -1 && errno == EINTR);
        CHECK(ticks == before + 1 && !other_was_blocked);
        CHECK(!sigprocmask(SIG_BLOCK, NULL, &after));
        CHECK(sigismember(&after, SIGALRM) && sigismember(&after, SIGUSR1));
    }
}

int main(void)
{
    char byte;
    struct timespec left;
    CHECK(!pipe(ends));
    CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART},
                     NULL));
    tick_every(2000);
    CHECK(read(ends[0], &byte, 1) == 1 && ticks >= 5);
    CHECK(nanosleep(&(struct timespec){1000, 0}, &left) == -1 && errno == EINTR &&
          left.tv_sec > 900);
    CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL));
    for (int i = 0; i < 10; i++)
        CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    check_temporary_masks();
    puts("ok");
}

/* Timer handlers do what green-thread runtimes and crash reporters do: switch to another stack and
 * return out of order, take a backtrace through the signal frame, and fork. */
#include "tests/hosts/host.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/random.h>
#include <ucontext.h>

static ucontext_t contexts[2];
static volatile int ticks, complete_backtraces, current;
static volatile uint64_t laps[2];
static volatile pid_t child = -1;
static void *outermost;

static void *outermost_frame(void)
{
    void *frames[64];
    return frames[backtrace(frames, 64) - 1];
}

static void take_backtrace(int number)
{
    (void)number;
    complete_backtraces += outermost_frame() == outermost;
    ticks++;
}

static void fork_once(int number)
{
    (void)number;
    if (child == -1)
        child = fork();
}

static void switch_stacks(int number)
{
    (void)number;
    ticks++;
    current = !current;
    swapcontext(&contexts[!current], &contexts[current]);
}

static void draw(void)
{
    char bytes[8];
    CHECK(getrandom(bytes, sizeof bytes, 0) == sizeof bytes);
}

static void green_thread(int index)
{
    sigset_t none;
    CHECK(!sigemptyset(&none) && !sigprocmask(SIG_SETMASK, &none, NULL));
    for (uint64_t lap = 0; index || ticks < 40; lap++) {
        CHECK(laps[index]++ == lap);
        if (lap % 64 == 0)
            draw();
    }
}

int main(void)
{
    static char stack[1 << 18];
    outermost = outermost_frame();
    /* No tick may arrive in the middle of the first switch. */
    CHECK(!getcontext(&contexts[1]) && !sigaddset(&contexts[1].uc_sigmask, SIGALRM));
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], (void (*)(void))green_thread, 1, 1);

    signal(SIGALRM, take_backtrace);
    tick_every(1000);
    while (ticks < 40)
        churn(1);
    signal(SIGALRM, fork_once);
    CHECK(complete_backtraces == ticks);
    while (child == -1)
        draw();
    if (!child)
        churn(1000), _exit(0);
    CHECK(wait_for(child) == 0);

    ticks = 0;
    signal(SIGALRM, switch_stacks);
    green_thread(0);
    signal(SIGALRM, SIG_IGN);
    churn(1000);
    puts("ok");
}

/* A timer handler draws entropy while the program allocates, then allocates while the program
 * draws entropy, then jumps out of those draws. Nothing may deadlock or stop working after. */
#include "tests/hosts/host.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/random.h>

static volatile sig_atomic_t ticks;
static sigjmp_buf back;
static void draw(void)
{
    char bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        abort();
}
static void drawing(int number)
{
    (void)number, draw(), ticks++;
}
static void allocating(int number)
{
    (void)number, churn(2), ticks++;
}
static void jumping(int number)
{
    (void)number, ticks++, siglongjmp(back, 1);
}

int main(void)
{
    struct itimerval every = {{0, 1000}, {0, 1000}};
    signal(SIGALRM, drawing);
    CHECK(!setitimer(ITIMER_REAL, &every, NULL));
    while (ticks < 60)
        churn(10);
    signal(SIGALRM, allocating);
    while (ticks < 120)
        draw();
    if (!sigsetjmp(back, 1))
        signal(SIGALRM, jumping);
    while (ticks < 180)
        draw();
    signal(SIGALRM, SIG_IGN);
    churn(1000), draw();
    puts("ok");
}

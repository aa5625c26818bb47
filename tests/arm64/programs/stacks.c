/* Allocates at the end of a chain of functions that sign their return addresses, and in a handler
 * that has interrupted a leaf function, whose return address is in no stack slot. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

enum { CHAIN_SIZE = 111, HANDLER_SIZE = 222 };

static void *volatile block;
static volatile int calls;

OWN_FRAME static void innermost(size_t size)
{
    block = malloc(size); // NOLINT(bugprone-signal-handler,cert-*): the signal is synchronous
    calls++;
}

/* Its frame has no fixed size, so only the frame pointer leads out of it. */
OWN_FRAME static void middle(size_t size)
{
    volatile char *const room = __builtin_alloca(size + (size_t)calls);
    room[0] = 0;
    innermost(size);
    calls++;
}

static void handler(int number)
{
    (void)number;
    innermost(HANDLER_SIZE);
    calls++;
}

OWN_FRAME static void outermost(void)
{
    middle(CHAIN_SIZE);
    kill(getpid(), SIGUSR1);
    calls++;
}

int main(void)
{
    signal(SIGUSR1, handler);
    outermost();
    return calls == 5 ? 0 : 1;
}

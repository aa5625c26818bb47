/* Every way of passing control that a shadow stack must follow, each in a region of region.h. */
#include "tests/hosts/host.h"
#include "tests/oracles/region.h"

#include <csetjmp>
#include <csignal>
#include <ucontext.h>

#define FUNCTION extern "C" __attribute__((noinline)) void

enum { STACK_SIZE = 1 << 18 };

static volatile int sink, always = 1;
static sigjmp_buf back;
static ucontext_t scheduler, coroutines[2];
alignas(4096) static char stacks[3][STACK_SIZE];

FUNCTION leaf()
{
    for (int i = 0; i < 3; i++)
        sink = i;
}

FUNCTION tail_callee()
{
    leaf();
    sink = 1;
}

FUNCTION tail_caller()
{
    sink = 2;
    tail_callee();
}

static void (*volatile pointer)() = tail_caller;

FUNCTION indirect_tail_caller()
{
    pointer();
}

FUNCTION tail_calls()
{
    tail_caller();
    indirect_tail_caller();
    sink = static_cast<int>(getpgrp());
}

extern "C" __attribute__((noinline, cold)) void rarely()
{
    leaf();
    sink = 3;
}

FUNCTION with_cold_part()
{
    for (int i = 0; i < 3; i++) {
        if (always)
            rarely();
        leaf();
    }
    sink = 4;
}

FUNCTION odd(int depth);

FUNCTION even(int depth)
{
    if (depth)
        odd(depth - 1);
    if (depth % 4 == 2)
        even(depth - 2);
    leaf();
    sink = depth;
}

FUNCTION odd(int depth)
{
    even(depth - 1);
    tail_caller();
    sink = depth;
}

FUNCTION recursion()
{
    even(10);
    sink = 5;
}

struct cleanup {
    ~cleanup()
    {
        leaf();
    }
};

FUNCTION thrower(int depth)
{
    const cleanup on_the_way;
    if (!depth)
        throw depth;
    thrower(depth - 1);
}

FUNCTION exceptions()
{
    try {
        thrower(1);
    } catch (int) {
        tail_caller();
    }
    sink = 6;
}

FUNCTION jumper(int depth)
{
    if (depth)
        jumper(depth - 1);
    else if (always)
        siglongjmp(back, 1);
    sink = depth;
}

FUNCTION long_jumps()
{
    for (volatile int depth = 0; depth < 3; depth++)
        if (!sigsetjmp(back, 1))
            jumper(depth);
    leaf();
    sink = 7;
}

FUNCTION handler(int number)
{
    if (number == SIGUSR2)
        jumper(1);
    tail_caller();
    sink = 8;
}

FUNCTION signals()
{
    raise(SIGUSR1);
    if (!sigsetjmp(back, 1))
        raise(SIGUSR2);
    leaf();
    sink = 9;
}

FUNCTION yield(int which)
{
    swapcontext(&coroutines[which], &scheduler);
    sink = 10;
}

FUNCTION first_coroutine()
{
    while (always)
        yield(0), leaf();
}

FUNCTION second_coroutine()
{
    while (always)
        yield(1), tail_caller();
}

FUNCTION switching()
{
    for (int turn = 0; turn < 6; turn++)
        swapcontext(&scheduler, &coroutines[turn % 2]);
    sink = 11;
}

static void prepare(ucontext_t *context, char *stack, void (*function)(), ucontext_t *next)
{
    CHECK(!getcontext(context));
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = STACK_SIZE;
    context->uc_link = next;
    makecontext(context, function, 0);
}

FUNCTION all_regions()
{
    exceptions(); /* the first one sets up tables whose size depends on what is loaded */
    measure("empty", do_nothing);
    measure("tail-calls", tail_calls);
    measure("cold", with_cold_part);
    measure("recursion", recursion);
    measure("exceptions", exceptions);
    measure("longjmp", long_jumps);
    measure("signals", signals);
    measure("coroutines", switching);
}

/* The regions run on a stack whose place does not depend on the size of the environment. */
int main()
{
    ucontext_t caller, callee;
    CHECK(signal(SIGUSR1, handler) != SIG_ERR && signal(SIGUSR2, handler) != SIG_ERR);
    prepare(&coroutines[0], stacks[0], first_coroutine, nullptr);
    prepare(&coroutines[1], stacks[1], second_coroutine, nullptr);
    prepare(&callee, stacks[2], all_regions, &caller);
    CHECK(!swapcontext(&caller, &callee));
}

/* Has probe_client_x86_64.c send a signal between a stop and its instruction. For each way in which
 * a handler can go on, it calls a function twice and prints how many stops were made there. */
#include "tests/differential/probe_client.h"
#include "tests/hosts/host.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

void load(const void *address);
void detour(void);
__asm__(".text; .balign 16; load: mov (%rdi), %al; ret; detour: ret");

static const char readable;
static const void *operand;
static void (*go_on)(ucontext_t *context);
static ucontext_t home, coroutine, preempted;
static sigjmp_buf recovery;

/* As Go's runtime does: the thread seems to have called the function. */
static void inject_call(ucontext_t *context, void (*function)(void))
{
    greg_t *const registers = context->uc_mcontext.gregs;
    registers[REG_RSP] -= (greg_t)sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)function;
}

static void just_return(ucontext_t *context)
{
    (void)context;
}

static void inject(ucontext_t *context)
{
    inject_call(context, detour);
}

static void set_context(ucontext_t *context)
{
    setcontext(context);
}

static void yield(ucontext_t *context)
{
    (void)context;
    CHECK(!swapcontext(&preempted, &home));
}

/* The handler's frame lies below the interrupted stack pointer, and the injected call above it. */
static void yield_and_inject(ucontext_t *context)
{
    inject(context);
    yield(context);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    go_on(context);
}

static void retry(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDI] = (greg_t)&readable;
}

static void abandon(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    siglongjmp(recovery, 1);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    CHECK(!sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO},
                     NULL));
}

static void call_twice(void)
{
    for (volatile int call = 0; call < 2; call++)
        if (!sigsetjmp(recovery, 1))
            load(operand);
}

static void *resume(void *unused)
{
    CHECK(!swapcontext(&home, &preempted));
    return unused;
}

static void call_twice_on_two_threads(void)
{
    static char stack[1 << 16];
    pthread_t thread = 0;
    CHECK(!getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &home;
    makecontext(&coroutine, call_twice, 0);
    CHECK(!swapcontext(&home, &coroutine));
    CHECK(!pthread_create(&thread, NULL, resume, NULL) && !pthread_join(thread, NULL));
}

static void try(const char *name, void (*way)(ucontext_t *), void (*calls)(void))
{
    go_on = way;
    syscall(SYS_getpid, load, 0, 0, 0, 0, (int64_t)PLEASE_SIGNAL);
    calls();
    printf("%s %ld", name, syscall(SYS_getpid, 0, 0, 0, 0, 0, (int64_t)PLEASE_COUNT));
}

int main(void)
{
    handle(SIGUSR1, on_signal);
    operand = &readable;
    try("return", just_return, call_twice);
    try(" inject", inject, call_twice);
    try(" setcontext", set_context, call_twice);
    try(" migrate", yield_and_inject, call_twice_on_two_threads);
    operand = NULL;
    handle(SIGSEGV, retry);
    try(" fault-retried", just_return, call_twice);
    handle(SIGSEGV, abandon);
    try(" fault-abandoned", just_return, call_twice);
}

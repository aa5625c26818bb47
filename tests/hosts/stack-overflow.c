/* Overflows the main stack and a thread's, by plain recursion and while drawing entropy at every
 * level. The handler, on an alternate stack, must see a fault at the stack's end and jump out. */
#include "tests/hosts/host.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>

static sigjmp_buf back;
static char *volatile deepest, *volatile fault_address;
static volatile bool descending = true;

static void on_overflow(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    fault_address = info->si_addr;
    churn(10);
    siglongjmp(back, 1);
}

static int descend(bool drawing)
{
    char bytes[100] = {0};
    deepest = __builtin_frame_address(0);
    if (drawing && getrandom(bytes, 1, 0) != 1)
        abort();
    return descending ? descend(drawing) + *(volatile char *)bytes : 0;
}

/* The shift moves the fault to another instruction of the hook. */
static void overflow(bool drawing, size_t shift)
{
    *(volatile char *)alloca(shift + 1) = 0;
    if (!sigsetjmp(back, 1))
        descend(drawing);
    CHECK(labs(deepest - fault_address) < 4096);
    churn(100);
}

static void *body(void *unused)
{
    static char alternate[1 << 16];
    CHECK(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    for (int i = 0; i < 24; i++)
        overflow(i % 2, (size_t)i * 8);
    return unused;
}

int main(void)
{
    const struct sigaction action = {.sa_sigaction = on_overflow,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!sigaction(SIGSEGV, &action, NULL));
    CHECK(!setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 18, 1 << 18}));
    body(NULL);
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 17));
    CHECK(!pthread_create(&thread, &attributes, body, NULL) && !pthread_join(thread, NULL));
    puts("ok");
}

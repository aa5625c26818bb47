/* Handles signals as runtimes with no libc do: by system call, with a restorer of its own. A
 * handler moves its frame before returning through it, and another injects a call, as preemption
 * does. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { HAS_RESTORER = 0x04000000 };

struct kernel_action {
    void (*handler)(int number, siginfo_t *info, void *context);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

void restorer(void), injected(void), spin_until_injected(void);
void return_through(ucontext_t *context);
long read_at_known_address(int file, char *byte, size_t size);
extern const char spin_start[], spin_end[], system_call_at[];
extern volatile int restorer_runs;
__asm__(".data\nrestorer_runs: .long 0\n.text\n"
        "return_through: mov %rdi, %rsp\n"
        "restorer: incl restorer_runs(%rip); mov $15, %eax; syscall\n"
        "spin_until_injected: xor %eax, %eax\n"
        "spin_start: mov %eax, %ecx; jrcxz spin_start\n"
        "spin_end: ret\n"
        "injected: mov $1, %eax; ret\n"
        "read_at_known_address: xor %eax, %eax\n"
        "system_call_at: syscall; ret");

static void *volatile return_address;
static int ends[2];

static void move_frame(int number, siginfo_t *info, void *context)
{
    static ucontext_t copy;
    (void)number, (void)info;
    return_address = __builtin_return_address(0);
    memcpy(&copy, context, __builtin_offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t));
    memset(&((ucontext_t *)context)->uc_mcontext, 0, sizeof(gregset_t));
    return_through(&copy);
}

static void inject_call(int number, siginfo_t *info, void *context)
{
    greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)number, (void)info;
    if (registers[REG_RIP] < (greg_t)spin_start || registers[REG_RIP] >= (greg_t)spin_end)
        return;
    registers[REG_RSP] -= 8;
    *(greg_t *)registers[REG_RSP] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)injected;
}

/* A call that will be restarted shows its own address and number. */
static void feed_restarted_call(int number, siginfo_t *info, void *context)
{
    const greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)number, (void)info;
    if (registers[REG_RIP] == (greg_t)system_call_at && registers[REG_RAX] == SYS_read &&
        registers[REG_RCX] == (greg_t)system_call_at + 2 && write(ends[1], "x", 1) != 1)
        abort();
}

static void install(int number, void (*handler)(int, siginfo_t *, void *))
{
    const struct kernel_action action = {handler, SA_SIGINFO | SA_RESTART | HAS_RESTORER, restorer,
                                         0};
    struct kernel_action old;
    CHECK(!syscall(SYS_rt_sigaction, number, &action, NULL, 8));
    CHECK(!syscall(SYS_rt_sigaction, number, NULL, &old, 8) && !memcmp(&old, &action, sizeof old));
}

int main(void)
{
    char byte;
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, 8, NULL, 8) == -1 && errno == EFAULT);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, 8, 8) == -1 && errno == EFAULT);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, NULL, 4) == -1 && errno == EINVAL);
    CHECK(syscall(SYS_rt_sigaction, 1000, NULL, NULL, 8) == -1 && errno == EINVAL);
    install(SIGUSR1, move_frame);
    CHECK(!raise(SIGUSR1) && restorer_runs == 1 && return_address == (void *)restorer);
    install(SIGALRM, inject_call);
    tick_every(1000);
    for (int i = 0; i < 20; i++)
        spin_until_injected();
    CHECK(restorer_runs > 20 && !pipe(ends));
    install(SIGALRM, feed_restarted_call);
    CHECK(read_at_known_address(ends[0], &byte, 1) == 1);
    puts("ok");
}

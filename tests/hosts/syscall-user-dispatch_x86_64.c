/* Has the kernel turn system calls from outside libc into SIGSYS, as Wine does for foreign code.
 * The handler must get each foreign call and no other, while the program allocates. */
#include "tests/hosts/sandbox.h"

#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

enum { EMULATED = 4242, FROM_DISPATCH = 2 };

static volatile char selector;
static volatile int traps;
static uintptr_t start, size;

static int find_libc(struct dl_phdr_info *info, size_t info_size, void *unused)
{
    (void)info_size, (void)unused;
    for (int i = 0; strstr(info->dlpi_name, "libc.so") && i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
            start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, size = info->dlpi_phdr[i].p_memsz;
    return 0;
}

static void emulate(int number, siginfo_t *info, void *context)
{
    greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK(number == SIGSYS && info->si_code == FROM_DISPATCH && info->si_syscall == SYS_getppid);
    CHECK(registers[REG_RAX] == SYS_getppid && registers[REG_RIP] == (greg_t)info->si_call_addr);
    traps++;
    registers[REG_RAX] = EMULATED;
}

static long foreign_call(void)
{
    long number = SYS_getppid;
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    return number;
}

static void *call_undispatched(void *unused)
{
    CHECK(foreign_call() == getppid());
    return unused;
}

static void dispatch_with(volatile char *byte)
{
    pthread_t thread;
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, start, size, byte));
    churn(20000);
    CHECK(foreign_call() == EMULATED && getppid() != EMULATED && traps == 1);
    CHECK(!pthread_create(&thread, NULL, call_undispatched, NULL) && !pthread_join(thread, NULL));
    CHECK(selector == SYSCALL_DISPATCH_FILTER_BLOCK);
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    CHECK(foreign_call() == (byte ? getppid() : EMULATED));
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0));
    call_undispatched(NULL);
}

static void answer_anything(int number)
{
    traps += number == SIGSYS;
}

/* In a foreign system the number may mean a call whose first argument is no path. */
static void with_foreign_arguments(void)
{
    long number = SYS_open;
    CHECK(signal(SIGSYS, answer_anything) != SIG_ERR);
    CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, start, size, NULL));
    __asm__ volatile("syscall" : "+a"(number) : "D"(1L) : "rcx", "r11", "memory");
    CHECK(traps == 1);
}

static void with_selector(void)
{
    dispatch_with(&selector);
}

static void without_selector(void)
{
    dispatch_with(NULL);
}

static void with_invalid_selector(void)
{
    CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, start, size, &selector));
    selector = 7;
    foreign_call();
}

int main(void)
{
    SKIP_UNLESS(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0),
                "this kernel has no syscall user dispatch");
    dl_iterate_phdr(find_libc, NULL);
    CHECK(size &&
          !sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO},
                     NULL));
    CHECK(status_of(with_selector) == 0);
    CHECK(status_of(without_selector) == 0);
    CHECK(status_of(with_foreign_arguments) == 0);
    CHECK(killed_by(status_of(with_invalid_selector), SIGSYS));
    puts("ok");
}

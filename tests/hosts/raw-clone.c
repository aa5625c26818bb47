/* Makes children behind libc's back, so that no fork handler runs: copies by system call, a copy on
 * a new stack, and children that share its memory and TLS, one of them a thread. */
#include "tests/hosts/host.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static _Alignas(16) char stack[1 << 16];
static atomic_int sum;

static int allocate(void *unused)
{
    (void)unused;
    churn(3000);
    return 0;
}

/* It runs beside its creator on the same TLS, so it may call nothing in libc. */
static int add_up(void *unused)
{
    (void)unused;
    for (int i = 0; i < 100000; i++)
        sum++;
    return 0;
}

static void check_copy(long child)
{
    if (!child)
        _exit(allocate(NULL));
    churn(3000);
    CHECK(wait_for((pid_t)child) == 0);
}

static void check_thread(void)
{
    static atomic_int id = -1;
    const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    CHECK(clone(add_up, stack + sizeof stack, flags | CLONE_CHILD_CLEARTID, NULL, NULL, NULL, &id) >
          0);
    churn(3000);
    while (id)
        syscall(SYS_futex, &id, FUTEX_WAIT, -1, NULL);
}

int main(void)
{
    char *const top = stack + sizeof stack;
    churn(100);
    check_copy(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    uint64_t arguments[8] = {[4] = SIGCHLD}; /* struct clone_args, with its exit_signal */
    const long child = syscall(SYS_clone3, arguments, sizeof arguments);
    if (child >= 0) /* containers often forbid clone3 */
        check_copy(child);
    check_copy(clone(allocate, top, SIGCHLD, NULL));
    CHECK(wait_for(clone(allocate, top, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)) == 0);
    check_copy(clone(add_up, top, CLONE_VM, NULL));
    CHECK(sum == 100000);
    check_thread();
    CHECK(sum == 200000);
    puts("ok");
}

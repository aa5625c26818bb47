/* Allows itself only the system calls that it and the loader need, and is killed for any other, as
 * man's helpers are. It then allocates under a timer, starts a thread, forks and execs. */
#include "tests/hosts/sandbox.h"

#include <pthread.h>
#include <signal.h>

static void lock_in(void)
{
    struct sock_filter code[] = {
        LOAD(nr),
#ifdef SYS_access
        ALLOW(access),
        ALLOW(arch_prctl),
#endif
        ALLOW(brk),
        ALLOW(clone),
        ALLOW(clone3),
        ALLOW(close),
        ALLOW(execve),
        ALLOW(exit),
        ALLOW(exit_group),
        ALLOW(faccessat),
        ALLOW(fstat),
        ALLOW(futex),
        ALLOW(getrandom),
        ALLOW(madvise),
        ALLOW(mmap),
        ALLOW(mprotect),
        ALLOW(munmap),
        ALLOW(newfstatat),
        ALLOW(openat),
        ALLOW(pread64),
        ALLOW(prlimit64),
        ALLOW(read),
        ALLOW(rseq),
        ALLOW(rt_sigaction),
        ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn),
        ALLOW(set_robust_list),
        ALLOW(set_tid_address),
        ALLOW(setitimer),
        ALLOW(wait4),
        ALLOW(write),
        RETURN(SECCOMP_RET_KILL_PROCESS),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                   &(struct sock_fprog){ARRAY_LENGTH(code), code}));
}

static void on_tick(int number)
{
    (void)number;
}

static void *allocate(void *unused)
{
    churn(20000);
    return unused;
}

static void work(void)
{
    pthread_t thread;
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR);
    tick_every(500);
    allocate(NULL);
    tick_every(0);
    CHECK(!pthread_create(&thread, NULL, allocate, NULL) && !pthread_join(thread, NULL));
}

int main(int count, char **arguments)
{
    if (count == 1)
        lock_in();
    work();
    CHECK(status_of(work) == 0);
    if (count == 1)
        CHECK(!execl(arguments[0], arguments[0], "again", NULL));
    puts("ok");
}

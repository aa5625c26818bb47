/* Children lock themselves in as servers do: in an empty root as another user, or behind a seccomp
 * filter that refuses files or traps a call. They must still allocate, start threads and fork. */
#include "tests/hosts/sandbox.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

static void *volatile trapped_at;
static volatile int trapped_call;

/* Each step is left out where it is not permitted. */
static void change_root_and_user(void)
{
    if (geteuid())
        unshare(CLONE_NEWUSER);
    CHECK(chroot("empty") || !chdir("/"));
    CHECK(setuid(65534) || getuid() == 65534);
}

static void refuse_files(void)
{
    filter_one_call(SYS_openat, SECCOMP_RET_ERRNO | EACCES);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    trapped_at = info->si_call_addr;
    trapped_call = info->si_syscall;
    churn(10);
}

static void trap_a_call(void)
{
    CHECK(!sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
                     NULL));
    filter_one_call(SYS_umask, SECCOMP_RET_TRAP);
    umask(0);
    CHECK(trapped_call == SYS_umask && (uintptr_t)trapped_at - (uintptr_t)umask < 64);
}

static void *allocate(void *unused)
{
    churn(20000);
    return unused;
}

static void work(void)
{
    pthread_t thread;
    allocate(NULL);
    CHECK(!pthread_create(&thread, NULL, allocate, NULL) && !pthread_join(thread, NULL));
    const pid_t child = fork();
    if (!child)
        allocate(NULL), exit(0);
    CHECK(wait_for(child) == 0);
}

int main(void)
{
    void (*const sandboxes[])(void) = {change_root_and_user, refuse_files, trap_a_call};
    CHECK(!mkdir("empty", 0777));
    for (size_t i = 0; i < ARRAY_LENGTH(sandboxes); i++) {
        const pid_t child = fork();
        if (!child)
            sandboxes[i](), work(), exit(0);
        if (wait_for(child))
            errx(1, "sandbox %zu failed", i);
    }
    CHECK(!rmdir("empty"));
    puts("ok");
}

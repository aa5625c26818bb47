/* Its filters must refuse, trap and kill its own calls: those that the shim makes too, those that
 * the translator makes for it, and those that are judged by where they come from. */
#include "tests/hosts/sandbox.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

static const uint32_t numbers[] = {
    SYS_truncate, SYS_mremap, SYS_mmap,         SYS_munmap,         SYS_mprotect, SYS_getpid,
    SYS_clone,    SYS_execve, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_prctl,    SYS_getrandom,
};
static uint32_t tried;
static volatile siginfo_t trap;

static long try_call(void)
{
    return syscall(tried, -1L, -1L, -1L, -1L, -1L, -1L);
}

static void refused(void)
{
    filter_one_call(tried, SECCOMP_RET_ERRNO | EHOSTDOWN);
    churn(3000);
    CHECK(try_call() == -1 && errno == EHOSTDOWN);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    mcontext_t *const registers = &((ucontext_t *)context)->uc_mcontext;
    (void)number;
    trap = *info;
#if defined(__x86_64__)
    registers->gregs[REG_RAX] = -ENOSYS;
#else
    registers->regs[0] = (uint64_t)-ENOSYS;
#endif
}

static void catch_traps(void)
{
    CHECK(!sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
                     NULL));
}

static void trapped(void)
{
    catch_traps();
    filter_one_call(tried, SECCOMP_RET_TRAP | 77);
    CHECK(try_call() == -1 && errno == ENOSYS);
    CHECK(trap.si_code == 1 && trap.si_errno == 77 && trap.si_syscall == (int)tried);
}

static void trapped_while_blocked(void)
{
    sigset_t all;
    catch_traps();
    CHECK(!sigfillset(&all) && !sigprocmask(SIG_BLOCK, &all, NULL));
    filter_one_call(SYS_getppid, SECCOMP_RET_TRAP);
    getppid();
}

static void killed(void)
{
    filter_one_call(SYS_truncate, SECCOMP_RET_KILL_PROCESS);
    filter_one_call(SYS_truncate, SECCOMP_RET_ERRNO | EPERM);
    churn(3000);
    CHECK(truncate("", 0));
}

static void *ask_for_parent(void *barrier)
{
    if (barrier)
        pthread_barrier_wait(barrier);
    CHECK(syscall(SYS_getppid) > 0 && getppid() == -EHOSTDOWN);
    return NULL;
}

/* libc's syscall() may ask for the parent, and nothing else may: on all threads, old and new. */
static void judged_by_address(void)
{
    pthread_t threads[2];
    pthread_barrier_t installed;
    CHECK(!pthread_barrier_init(&installed, NULL, 2));
    CHECK(!pthread_create(&threads[0], NULL, ask_for_parent, &installed));
    catch_traps();
    filter_one_call(SYS_umask, SECCOMP_RET_TRAP);
    syscall(SYS_umask, 0);
    struct sock_filter code[] = {
        LOAD(instruction_pointer),
        ANSWER((uint32_t)(uintptr_t)trap.si_call_addr, SECCOMP_RET_ALLOW),
        LOAD(nr),
        ANSWER(SYS_getppid, SECCOMP_RET_ERRNO | EHOSTDOWN),
        RETURN(SECCOMP_RET_ALLOW),
    };
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                   &(struct sock_fprog){ARRAY_LENGTH(code), code}));
    CHECK(!pthread_create(&threads[1], NULL, ask_for_parent, NULL));
    ask_for_parent(&installed);
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

static void invalid_filters(void)
{
    struct sock_filter endless[] = {LOAD(nr)};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) && errno == EFAULT);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){0, endless}) &&
          errno == EINVAL);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, endless}) &&
          errno == EINVAL);
    CHECK(getppid() > 0);
}

int main(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        tried = numbers[i];
        if (status_of(refused) || status_of(trapped))
            errx(1, "system call %u was misjudged", tried);
    }
    CHECK(killed_by(status_of(trapped_while_blocked), SIGSYS));
    CHECK(killed_by(status_of(killed), SIGSYS));
    CHECK(status_of(judged_by_address) == 0);
    CHECK(status_of(invalid_filters) == 0);
    puts("ok");
}

/* In strict mode it may only compute, read, write and exit. Any other call kills the thread with
 * SIGKILL, and leaves the other threads alone. */
#include "tests/hosts/sandbox.h"

#include <pthread.h>
#include <signal.h>

static void *violate(void *unused)
{
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL));
    getppid();
    _exit(1);
    return unused;
}

static void violate_alone(void)
{
    violate(NULL);
}

static void violate_on_thread(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, violate, NULL) && !pthread_join(thread, NULL));
}

int main(void)
{
    SKIP_UNLESS(prctl(PR_GET_SECCOMP) == 0, "strict mode cannot be entered under a filter");
    CHECK(killed_by(status_of(violate_alone), SIGKILL));
    CHECK(status_of(violate_on_thread) == 0);
    churn(200);
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    churn(20000);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    syscall(SYS_exit, 0);
}

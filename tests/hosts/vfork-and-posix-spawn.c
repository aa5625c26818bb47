/* Starts children that borrow its memory, through vfork and posix_spawn, with execs that work
 * and execs that fail. Failures must reach the parent, which must keep allocating normally. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <spawn.h>

static int status_of(pid_t pid)
{
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
    churn(1000);
    return WEXITSTATUS(status);
}
static volatile int child_errno;
static int by_vfork(const char *path, char **args)
{
    pid_t pid = vfork();
    if (!pid) {
        execv(path, args);
        child_errno = errno;
        _exit(127);
    }
    return status_of(pid);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return churn(100), 7;
    char *self = realpath("/proc/self/exe", NULL), *args[] = {argv[0], strdup("child"), NULL};
    for (int i = 0; i < 5; i++) {
        pid_t pid;
        child_errno = 0;
        CHECK(by_vfork(self, args) == 7);
        CHECK(!posix_spawn(&pid, self, NULL, NULL, args, environ) && status_of(pid) == 7);
        CHECK(by_vfork("./missing", args) == 127 && child_errno == ENOENT);
        CHECK(posix_spawn(&pid, "./missing", NULL, NULL, args, environ) == ENOENT);
    }
    puts("ok");
}

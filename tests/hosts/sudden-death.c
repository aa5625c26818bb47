/* Five children each make exactly 1000 allocations of 7001 to 7005 bytes and end with no cleanup:
 * SIGKILL, abort, a bad store, SIGTERM, _exit. The parent must see each true cause of death. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <sys/resource.h>

int main(void)
{
    const int cause[] = {SIGKILL, SIGABRT, SIGSEGV, SIGTERM, 0};
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    for (int i = 0; i < 5; i++) {
        int status;
        pid_t pid = fork();
        if (!pid) {
            int *volatile block;
            for (int n = 0; n < 1000; n++)
                block = malloc(7001 + (size_t)i);
            block = NULL;
            if (cause[i] == SIGABRT)
                abort();
            else if (cause[i] == SIGSEGV)
                *(volatile int *)block = 1;
            else if (cause[i])
                raise(cause[i]);
            _exit(9);
        }
        CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
        if (cause[i])
            CHECK(WIFSIGNALED(status) && WTERMSIG(status) == cause[i]);
        else
            CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 9);
    }
    CHECK(wait(NULL) == -1);
    puts("ok");
}

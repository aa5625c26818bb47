/* Enters a new subdirectory, then allocates there in itself, in a forked child and in a
 * re-executed child. Both children must succeed and the subdirectory must stay empty. */
#include "tests/hosts/host.h"

#include <sys/stat.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        return churn(1000), 0;
    char dir[] = "subXXXXXX", *self = realpath("/proc/self/exe", NULL);
    CHECK(self && mkdtemp(dir) && !chdir(dir));
    churn(50000);
    for (int exec = 0; exec < 2; exec++) {
        int status;
        pid_t pid = fork();
        if (!pid) {
            churn(1000);
            if (exec)
                execl(self, argv[0], "child", (char *)NULL);
            exit(exec);
        }
        CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    }
    CHECK(!chdir("..") && !rmdir(dir));
    puts("ok");
}

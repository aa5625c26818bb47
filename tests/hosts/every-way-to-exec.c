/* Starts itself by every exec and spawn function, with the standard descriptors closed, as a
 * daemon, and from a file that has no name. Arguments, environment and status must get through. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

enum { WAYS = 11, CHILD_STATUS = 7 };

static int unnamed_copy(const char *path)
{
    const int copy = memfd_create("copy", MFD_CLOEXEC);
    CHECK(sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30) > 0);
    return copy;
}

static long replace_image(int way, char *const *arguments)
{
    const char *const path = arguments[0], *const name = strrchr(path, '/') + 1;
    switch (way) {
    case 0:
        return execv(path, arguments);
    case 1:
        return execvp(name, arguments);
    case 2:
        return execvpe(name, arguments, environ);
    case 3:
        return execlp(name, path, "", "a b", (char *)NULL);
    case 4:
        return execle(path, path, "", "a b", (char *)NULL, environ);
    case 5:
        return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environ);
    case 6:
        return fexecve(unnamed_copy(path), arguments, environ);
    case 7:
        return syscall(SYS_execve, path, arguments, environ);
    case 8:
        return syscall(SYS_execveat, AT_FDCWD, path, arguments, environ, 0);
    case 9:
        closefrom(0);
        churn(20000);
        return open("/dev/null", O_RDONLY) ? -1 : execv(path, arguments);
    default:
        return execv("/proc/self/exe", arguments);
    }
}

static void check_failures(char *const *arguments)
{
    const char *volatile unreadable = (const char *)8;
    const int file = open("text", O_WRONLY | O_CREAT, 0700);
    CHECK(write(file, "exit 7\n", 7) == 7 && !close(file));
    CHECK(execv("./text", arguments) == -1 && errno == ENOEXEC);
    CHECK(execv(".", arguments) == -1 && errno == EACCES);
    CHECK(execvp("no-such-program", arguments) == -1 && errno == ENOENT);
    CHECK(execve(unreadable, arguments, environ) == -1 && errno == EFAULT);
    const pid_t child = fork();
    if (!child) /* execvp hands a file of no known format to the shell */
        _exit(execvp("./text", arguments));
    CHECK(wait_for(child) == W_EXITCODE(CHILD_STATUS, 0));
}

static void check_shell_and_daemon(void)
{
    char line[8] = "";
    int ends[2];
    CHECK(system("exec \"$SELF\" '' 'a b'") == W_EXITCODE(CHILD_STATUS, 0));
    FILE *const shell = popen("\"$SELF\" '' 'a b'; echo $?", "r");
    CHECK(shell && fgets(line, sizeof line, shell) && !strcmp(line, "7\n") && !pclose(shell));
    CHECK(!pipe(ends));
    const pid_t child = fork();
    if (!child)
        _exit(daemon(0, 0) || (churn(1000), write(ends[1], "d", 1) != 1));
    CHECK(wait_for(child) == 0 && !close(ends[1]));
    CHECK(read(ends[0], line, 2) == 1);
    CHECK(read(ends[0], line, 2) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        const char *const self = getenv("SELF");
        churn(10);
        return argc == 3 && self && !strcmp(argv[0], self) && !*argv[1] && !strcmp(argv[2], "a b")
                   ? CHILD_STATUS
                   : 1;
    }
    char *self = realpath("/proc/self/exe", NULL), *search;
    char *const arguments[] = {self, strdup(""), strdup("a b"), NULL};
    CHECK(self && asprintf(&search, "/missing:%.*s", (int)(strrchr(self, '/') - self), self) > 0);
    CHECK(!setenv("SELF", self, 1) && !setenv("PATH", search, 1));
    pid_t child;
    for (int way = 0; way < WAYS; way++) {
        if (!(child = fork()))
            _exit((int)replace_image(way, arguments));
        if (wait_for(child) != W_EXITCODE(CHILD_STATUS, 0))
            errx(1, "way %d failed", way);
    }
    CHECK(!posix_spawnp(&child, strrchr(self, '/') + 1, NULL, NULL, arguments, environ));
    CHECK(wait_for(child) == W_EXITCODE(CHILD_STATUS, 0));
    check_failures(arguments);
    check_shell_and_daemon();
    puts("ok");
}

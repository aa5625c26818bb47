/* Prints what a process knows about how it was started. The plugin announces its constructor. */
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#ifdef PLUGIN
__attribute__((constructor)) static void announce(void)
{
    dprintf(STDOUT_FILENO, "constructor\n");
}
#else
static void print_file(const char *path)
{
    char text[4096];
    const ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
    CHECK(size > 0);
    for (ssize_t at = 0; at < size; at++)
        putchar(text[at] ? text[at] : '|');
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "addresses"))
        return printf("%p %p %p %p\n", (void *)&argc, malloc(1), (void *)main, (void *)stdout) < 0;
    for (int index = 0; index < argc; index++)
        printf("argument '%s'\n", argv[index]);
    printf("first free descriptor %d\n", dup(STDOUT_FILENO));
    printf("executable %s\n", realpath("/proc/self/exe", NULL));
    printf("executed as %s\n", (const char *)getauxval(AT_EXECFN));
    printf("seccomp %d, no new privileges %d\n", prctl(PR_GET_SECCOMP),
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    print_file("/proc/self/comm");
    print_file("/proc/self/cmdline");
}
#endif

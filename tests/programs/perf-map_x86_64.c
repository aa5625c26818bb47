/* Generates a function that calls malloc(4242), names it in a perf map, and runs it. Prints the
 * map's path. With `killed` it then dies by SIGKILL; with `stale` the map is dated before the run.
 * With `reused`, the map says that another function was at the same address before. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    /* push %rax; call *%rsi; pop %rcx; ret */
    static const uint8_t instructions[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
    const char *const how = count > 1 ? arguments[1] : "";
    void *const code = mmap(NULL, sizeof instructions, PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *const map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, instructions, sizeof instructions);
    if (strcmp(how, "reused") == 0)
        fprintf(map, "%lx 40 earlier\n", (uintptr_t)code);
    fprintf(map, "not a line of a map\n%p %zx made at run time\n", code, sizeof instructions);
    fclose(map);
    if (strcmp(how, "stale") == 0)
        utimensat(AT_FDCWD, path, (const struct timespec[]){{1, 0}, {1, 0}}, 0);
    puts(path);
    fflush(stdout);
    free(((void *(*)(size_t, void *(*)(size_t)))code)(4242, malloc));
    if (strcmp(how, "killed") == 0)
        raise(SIGKILL);
    return 0;
}

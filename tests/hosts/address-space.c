/* Uses its address space as runtimes do: a huge reservation, fixed mappings in gaps that it found,
 * its own moves of the break, and a title written over its arguments and environment. */
#include "tests/hosts/host.h"

#include <sys/mman.h>

static void check_gap_stays_free(void)
{
    const size_t size = (size_t)1 << 36;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *const gap = mmap(NULL, size, PROT_NONE, flags, -1, 0);
    CHECK(gap != MAP_FAILED && !munmap(gap, size));
    churn(100000);
    CHECK(mmap(gap, size, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0) == gap);
    churn(100000);
    CHECK(!munmap(gap, size));
}

static void check_break_can_grow(void)
{
    const intptr_t step = 1 << 26;
    char *const start = sbrk(0);
    for (int i = 0; i < 16; i++)
        CHECK(sbrk(step) == start + i * step);
    CHECK(!brk(start));
}

static void overwrite_title(char *title)
{
    for (char **variable = environ; *variable; variable++) {
        char *const original = *variable;
        *variable = strdup(original);
        memset(original, 'x', strlen(original));
    }
    memset(title, 'x', strlen(title));
}

int main(int argc, char **argv)
{
    (void)argc;
    churn(1);
    check_gap_stays_free();
    check_break_can_grow();
    overwrite_title(argv[0]);
    const pid_t child = fork();
    churn(100000);
    if (!child)
        _exit(execl("/bin/sh", "sh", "-c", ":", (char *)NULL));
    CHECK(wait_for(child) == 0);
    puts("ok");
}

/* Defines its own write, read, mmap and getenv, each of which allocates and then forwards
 * to the next definition. Nothing may recurse, and allocating must never call them. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <sys/mman.h>

static _Thread_local volatile int calls, depth;

static void *next(const char *name)
{
    if (++depth > 8)
        abort();
    calls++;
    churn(1);
    void *function = dlsym(RTLD_NEXT, name);
    depth--;
    return function;
}
#define NEXT(name) ((__typeof__(&(name)))next(#name))
ssize_t write(int fd, const void *b, size_t n)
{
    return NEXT(write)(fd, b, n);
}
ssize_t read(int fd, void *b, size_t n)
{
    return NEXT(read)(fd, b, n);
}
char *getenv(const char *name)
{
    return NEXT(getenv)(name);
}
void *mmap(void *a, size_t n, int prot, int flags, int fd, off_t at)
{
    return NEXT(mmap)(a, n, prot, flags, fd, at);
}

int main(void)
{
    int ends[2], before = calls;
    char c = 0;
    churn(50000);
    CHECK(calls == before);
    CHECK(!pipe(ends) && write(ends[1], "x", 1) == 1 && read(ends[0], &c, 1) == 1 && c == 'x');
    CHECK(calls == before + 2);
    puts("ok");
}

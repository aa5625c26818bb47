/* Calls each hooked function a different number of times, and nothing else that allocates. */
#include "include/detshim.h"
#include "tests/hosts/host.h"

#include <malloc.h>
#include <sys/random.h>

#define REPEAT(times, call)                                                                        \
    for (int i = 0; i < (times); i++)                                                              \
    call

static void *volatile blocks[64], *volatile nothing;
static size_t used;

static void keep(void *block)
{
    CHECK(block);
    blocks[used++] = block;
}

static void *aligned_by_posix(size_t size)
{
    void *block;
    return posix_memalign(&block, 32, size) ? NULL : block;
}

static void allocate(void)
{
    REPEAT(1, keep(malloc(10)));
    REPEAT(2, keep(calloc(4, 5)));
    REPEAT(3, keep(realloc(nothing, 30)));
    REPEAT(4, keep(reallocarray(nothing, 8, 5)));
    REPEAT(5, keep(aligned_by_posix(50)));
    REPEAT(6, keep(aligned_alloc(4, 60)));
    REPEAT(7, keep(memalign(64, 70)));
    REPEAT(8, keep(valloc(80)));
    REPEAT(9, keep(pvalloc(90)));
}

int main(void)
{
    char bytes[32];
    detshim_begin("allocate");
    allocate();
    detshim_end("allocate");
    while (used)
        free(blocks[--used]);
    REPEAT(2, CHECK(getrandom(bytes, 11, 0) == 11));
    REPEAT(3, CHECK(!getentropy(bytes, 13)));
}

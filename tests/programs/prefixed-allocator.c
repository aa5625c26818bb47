/* An allocator that is linked in under prefixed names and not exported, as Rust's crates link
 * jemalloc and mimalloc. With an argument, the blocks come from a function that has no known name.
 */
#include <stddef.h>
#include <stdint.h>

enum { BLOCKS = 200, SIZE = 48 };

/* Hooks in place need the calls to stay, and the usual calling convention. */
#if defined(__clang__)
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static char pool[2 * BLOCKS][2 * SIZE];
static volatile size_t used;
static void *volatile released;

void *unknown_name(size_t size);
void *rjem_mallocx(size_t size, int flags) __asm__("_rjem_mallocx");
void *rjem_rallocx(void *block, size_t size, int flags) __asm__("_rjem_rallocx");
void rjem_sdallocx(void *block, size_t size, int flags) __asm__("_rjem_sdallocx");
void tc_free(void *unrelated);

KEPT void *unknown_name(size_t size)
{
    return size <= sizeof pool[0] ? pool[used++] : NULL;
}

KEPT void *rjem_mallocx(size_t size, int flags)
{
    return flags ? NULL : unknown_name(size);
}

KEPT void rjem_sdallocx(void *block, size_t size, int flags)
{
    released = size && !flags ? block : NULL;
}

KEPT void *rjem_rallocx(void *block, size_t size, int flags)
{
    void *const larger = rjem_mallocx(size, flags);
    rjem_sdallocx(block, size, flags);
    return larger;
}

/* No allocator's: nothing else has its prefix. */
KEPT void tc_free(void *unrelated)
{
    released = unrelated;
}

int main(int argc, char **argv)
{
    for (int32_t count = 0; count < BLOCKS; count++) {
        void *const block =
            argc > 1 ? unknown_name(SIZE) : rjem_rallocx(rjem_mallocx(SIZE, 0), sizeof pool[0], 0);
        if (count > 0)
            rjem_sdallocx(block, SIZE, 0);
        tc_free(argv);
    }
}

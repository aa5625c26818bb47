/* Every aligned allocator gives the alignment asked for and a usable block, and refuses bad
 * alignments and impossible sizes as glibc does. The heap's own statistics see only the program. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <malloc.h>

static volatile size_t impossible = SIZE_MAX - 100, odd = 24;

static void check_block(void *block, size_t alignment, size_t size)
{
    CHECK(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size);
    memset(block, 1, size);
    block = realloc(block, size + 1000);
    CHECK(block && (!size || ((char *)block)[size - 1] == 1));
    free(block);
}

int main(void)
{
    const size_t page = (size_t)getpagesize();
    CHECK(mallinfo2().arena == 0);
    void *block = NULL;
    for (size_t alignment = sizeof(void *); alignment <= 1 << 21; alignment *= 4)
        for (size_t size = 0; size < 1 << 20; size = size * 30 + 1) {
            CHECK(!posix_memalign(&block, alignment, size));
            check_block(block, alignment, size);
            check_block(memalign(alignment, size), alignment, size);
            check_block(aligned_alloc(alignment, size), alignment, size);
            check_block(valloc(size), page, size);
            check_block(pvalloc(size), page, (size + page - 1) / page * page);
        }
    block = &block;
    CHECK(posix_memalign(&block, odd, 8) == EINVAL && posix_memalign(&block, 0, 8) == EINVAL);
    CHECK(posix_memalign(&block, 64, impossible) == ENOMEM && block == &block);
    CHECK(!memalign(64, impossible) && !aligned_alloc(64, impossible));
    CHECK(!valloc(impossible) && !pvalloc(impossible) && errno == ENOMEM);
    puts("ok");
}

/* Moves its own text onto anonymous memory, as servers do for huge pages: with mremap, and then by
 * mapping over it and copying it back. It has its own malloc, and calls `serve` ten times in each
 * of the three states. With an argument it rewrites the start of malloc instead. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALL = PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

extern char text_start[] __asm__("__start_moved");
extern char text_end[] __asm__("__stop_moved");
void *allocate(size_t size) __asm__("__libc_malloc");
void serve(void);

#define MOVED __attribute__((noinline, section("moved"), aligned(1 << 16)))

static void *volatile kept;

MOVED void *malloc(size_t size)
{
    kept = allocate(size);
    return kept;
}

MOVED void serve(void)
{
    kept = malloc(4242);
    free(kept);
}

/* It only keeps other code out of the pages of those two. */
MOVED __attribute__((used)) static void last(void)
{
}

static void serve_ten_times(void)
{
    for (int i = 0; i < 10; i++)
        serve();
}

int main(int count, char **arguments)
{
    (void)arguments;
    const size_t size = (size_t)(text_end - text_start) & -(size_t)getpagesize();
    char *copy = memcpy(mmap(NULL, size, ALL, ANONYMOUS, -1, 0), text_start, size);
    serve_ten_times();
#if defined(__x86_64__)
    if (count > 1) {
        /* mov $allocate, %rax; jmp *%rax */
        void *(*const target)(size_t) = allocate;
        char *const start = copy + ((char *)malloc - text_start);
        memcpy(start, (uint8_t[12]){0x48, 0xb8, [10] = 0xff, 0xe0}, 12);
        memcpy(start + 2, &target, sizeof target);
    }
#endif
    __builtin___clear_cache(copy, copy + size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text_start) != text_start)
        return count;
    serve_ten_times();
    copy = memcpy(mmap(NULL, size, ALL, ANONYMOUS, -1, 0), text_start, size);
    if (munmap(text_start, size) ||
        mmap(text_start, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) != text_start)
        return count;
    memcpy(text_start, copy, size);
    __builtin___clear_cache(text_start, text_start + size);
    if (mprotect(text_start, size, PROT_READ | PROT_EXEC))
        return count;
    serve_ten_times();
}

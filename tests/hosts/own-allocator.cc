/* Defines its own malloc family, which libc and a plugin must also get. Exceptions and longjmp
 * leave it half-way, through any hook around it, and a thread exits inside it. */
#include "tests/hosts/host.h"

#include <atomic>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>

enum Request : size_t { THROW = 100001, JUMP, EXIT_THREAD };

#ifdef PLUGIN
/* Through a pointer, or the compiler takes it that malloc cannot throw. */
extern "C" void *plugin_allocate(size_t size)
{
    void *(*volatile allocate)(size_t) = malloc;
    void *volatile block = allocate(size);
    return block;
}
#else
alignas(16) static char heap[1 << 24];
static std::atomic<size_t> used;
static jmp_buf back;

static bool is_ours(const void *block)
{
    return block >= heap && block < heap + sizeof heap;
}

static void *take(size_t size)
{
    char *const header = heap + used.fetch_add((size + 31) & ~size_t{15});
    memcpy(header, &size, sizeof size);
    return header + 16;
}

/* Named in assembly, because libc's header declares malloc not to throw. */
extern "C" void *own_malloc(size_t size) __asm__("malloc");
extern "C" void *own_malloc(size_t size)
{
    if (size == THROW)
        throw 7;
    if (size == JUMP)
        longjmp(back, 1);
    if (size == EXIT_THREAD)
        pthread_exit(heap);
    return take(size);
}
extern "C" void *calloc(size_t count, size_t size) noexcept
{
    return take(count * size);
}
extern "C" void *realloc(void *old, size_t size) noexcept
{
    void *const block = take(size);
    const size_t old_size = old ? static_cast<size_t *>(old)[-2] : 0;
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}
extern "C" void free(void *block) noexcept
{
    if (block && !is_ours(block))
        abort();
}

static void *(*allocate)(size_t);

static bool is_left_by_exception()
{
    try {
        allocate(THROW);
    } catch (int thrown) {
        return thrown == 7;
    }
    return false;
}

static bool is_left_by_jump()
{
    if (setjmp(back))
        return true;
    allocate(JUMP);
    return false;
}

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_LAZY) : nullptr;
    CHECK(plugin && is_ours(realpath(".", nullptr)));
    allocate = reinterpret_cast<void *(*)(size_t)>(dlsym(plugin, "plugin_allocate"));
    for (int i = 0; i < 300; i++)
        CHECK(is_left_by_exception() && is_left_by_jump() && is_ours(allocate(10)));
    pthread_t thread;
    void *result;
    CHECK(!pthread_create(
        &thread, nullptr, [](void *) { return allocate(EXIT_THREAD); }, nullptr));
    CHECK(!pthread_join(thread, &result) && result == heap);
    puts("ok");
}
#endif

/* An executable with an allocator of its own, as rustc has jemalloc, and a plugin (argv[1]) that
 * uses it and lays its output out by random numbers, as a proc macro does. The plugin runs on a
 * worker thread. Prints the layout, and how many calls reached the allocator from the plugin. */
#include "tests/hosts/host.h"

#include <atomic>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/random.h>

extern "C" {
void *mallocx(size_t size, int flags);
void *rallocx(void *old, size_t size, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
void expand();
}

#ifdef PLUGIN
static void *volatile block;

void expand()
{
    for (int i = 0; i < 10; i++) {
        block = malloc(1001);
        free(block);
        block = rallocx(mallocx(1002, 0), 1003, 0);
        i % 2 ? dallocx(block, 0) : sdallocx(block, 1003, 0);
        block = operator new(1004);
        operator delete(block);
    }
    uint8_t layout[8];
    CHECK(getrandom(layout, sizeof layout, 0) == sizeof layout);
    for (const uint8_t length : layout) {
        block = calloc(1, length);
        printf("%d ", length);
    }
}
#else
alignas(16) static char heap[1 << 22];
static std::atomic<size_t> used, marked_calls;

static void *take(size_t size, const void *old = nullptr)
{
    char *const block = heap + used.fetch_add((size + 31) & ~size_t{15}) + 16;
    marked_calls += size >= 1001 && size <= 1004;
    return old ? memmove(block, old, size) : block;
}

static void give_back(const void *block)
{
    CHECK(!block || (block >= heap && block < heap + sizeof heap));
}

void *malloc(size_t size) noexcept
{
    return take(size);
}
void *calloc(size_t count, size_t size) noexcept
{
    return take(count * size);
}
void *realloc(void *old, size_t size) noexcept
{
    return take(size, old);
}
void free(void *block) noexcept
{
    give_back(block);
}
void *mallocx(size_t size, int /*flags*/)
{
    return take(size);
}
void *rallocx(void *old, size_t size, int /*flags*/)
{
    return take(size, old);
}
void dallocx(void *block, int /*flags*/)
{
    give_back(block);
}
void sdallocx(void *block, size_t /*size*/, int /*flags*/)
{
    give_back(block);
}
void *operator new(size_t size)
{
    return take(size);
}
void operator delete(void *block) noexcept
{
    give_back(block);
}
void operator delete(void *block, size_t /*size*/) noexcept
{
    give_back(block);
}

static void *work(void *path)
{
    void *const plugin = dlopen(static_cast<char *>(path), RTLD_NOW);
    CHECK(plugin);
    marked_calls = 0;
    reinterpret_cast<void (*)()>(dlsym(plugin, "expand"))();
    printf("calls %zu\n", marked_calls.load());
    return nullptr;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    CHECK(argc > 1 && !pthread_create(&worker, nullptr, work, argv[1]));
    CHECK(!pthread_join(worker, nullptr));
}
#endif

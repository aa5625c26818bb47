/* Patches code that other threads are running, as a JIT compiler does: a loop that only the patch
 * can end, and a function whose result must never go back to an older value. */
#include "tests/hosts/code.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LAST_VERSION = 200 };

static uint8_t *page;
static atomic_int started, published;

static void *call_until_last_version(void *unused)
{
    started++;
    for (int32_t version = 0; version != LAST_VERSION;) {
        const int32_t at_least = published;
        __asm__ volatile("xor %%eax, %%eax; cpuid" : : : "rax", "rbx", "rcx", "rdx", "memory");
        version = run(page + 3, 0);
        CHECK(version >= at_least);
    }
    return unused;
}

static void *spin_until_patched(void *unused)
{
    started++;
    CHECK(run(page + 64, 0) == 9);
    return unused;
}

static void patch_under_threads(int protection_between)
{
    pthread_t threads[2];
    page = map_anonymous(PAGE, WRITABLE);
    started = published = 0;
    emit(page + 3, 0);                /* its immediate is aligned */
    page[64] = 0xeb, page[65] = 0xfe; /* jmp to itself */
    emit(page + 66, 9);
    CHECK(!mprotect(page, PAGE, protection_between));
    CHECK(!pthread_create(&threads[0], NULL, call_until_last_version, NULL));
    CHECK(!pthread_create(&threads[1], NULL, spin_until_patched, NULL));
    while (started < 2)
        usleep(1000);
    for (int32_t version = 1; version <= LAST_VERSION; version++) {
        CHECK(!mprotect(page, PAGE, WRITABLE | RUNNABLE));
        atomic_store((_Atomic int32_t *)(page + 4), version);
        if (version == 10)
            atomic_store((_Atomic uint8_t *)(page + 65), 0);
        CHECK(!mprotect(page, PAGE, protection_between));
        published = version;
        usleep(20);
    }
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

int main(void)
{
    patch_under_threads(WRITABLE | RUNNABLE);
    patch_under_threads(RUNNABLE);
    puts("ok");
}

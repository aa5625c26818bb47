/* Keeps generated code under a protection key, as JIT compilers do, and runs it while the key is
 * closed to all data access: from main, and from a signal handler, which starts with it closed. */
#include "tests/hosts/code.h"

#include <signal.h>

enum { TURNS = 20000 };

static uint8_t *page;
static volatile int32_t from_handler;

static void on_signal(int number)
{
    (void)number;
    from_handler = run(page, 0);
}

static void rewrite_and_run(int key, int protection)
{
    for (int32_t i = 1; i < 5; i++) {
        CHECK(!pkey_set(key, 0) && !mprotect(page, PAGE, WRITABLE | protection));
        emit(page, i);
        CHECK(!mprotect(page, PAGE, protection));
        CHECK(!pkey_set(key, i % 2 ? PKEY_DISABLE_ACCESS : 0) && run(page, 0) == i);
        CHECK(!pkey_set(key, PKEY_DISABLE_WRITE) && run(page, 0) == i);
        CHECK(!raise(SIGALRM) && from_handler == i);
    }
}

/* The loop keeps values in the registers that reading a thread's rights takes. */
static void loop_under_timer(int key, unsigned rights)
{
    /* xor %eax, %eax; xor %edx, %edx; mov %edi, %ecx
     * 1: inc %eax; inc %edx; dec %ecx; jnz 1b; add %edx, %eax; ret */
    static const uint8_t loop[] = {0x31, 0xc0, 0x31, 0xd2, 0x89, 0xf9, 0xff, 0xc0, 0xff,
                                   0xc2, 0xff, 0xc9, 0x75, 0xf8, 0x01, 0xd0, 0xc3};
    CHECK(!pkey_set(key, 0));
    memcpy(page + 64, loop, sizeof loop);
    CHECK(!pkey_set(key, rights));
    tick_every(2000);
    for (int i = 0; i < 20; i++)
        CHECK(run(page + 64, TURNS) == 2 * TURNS && pkey_get(key) == (int)rights);
    tick_every(0);
}

int main(void)
{
    const int key = pkey_alloc(0, 0);
    SKIP_UNLESS(key >= 0, "this machine has no protection keys");
    page = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    emit(page, 0);
    CHECK(run(page, 0) == 0 && signal(SIGALRM, on_signal) != SIG_ERR);
    CHECK(!pkey_mprotect(page, PAGE, WRITABLE | RUNNABLE, key));
    CHECK(!raise(SIGALRM) && from_handler == 0);
    rewrite_and_run(key, RUNNABLE);
    rewrite_and_run(key, WRITABLE | RUNNABLE);
    loop_under_timer(key, PKEY_DISABLE_WRITE);
    loop_under_timer(key, PKEY_DISABLE_ACCESS);
    puts("ok");
}

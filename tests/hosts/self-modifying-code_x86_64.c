/* Rewrites generated code four ways: between mprotect calls, in a writable and executable page,
 * from the instruction just before, and through a second mapping. The newest bytes must always run.
 */
#include "tests/hosts/code.h"

int main(void)
{
    uint8_t *const page = map_anonymous(PAGE, WRITABLE);
    for (int i = 0; i < 100; i++) {
        CHECK(!mprotect(page, PAGE, WRITABLE));
        emit(page, i);
        CHECK(!mprotect(page, PAGE, RUNNABLE) && run(page, 0) == i);
    }

    CHECK(!mprotect(page, PAGE, WRITABLE | RUNNABLE));
    for (int i = 0; i < 100; i++)
        emit(page, i), CHECK(run(page, 0) == i);

    static const uint8_t patch_next[] = {0x89, 0x3d, 1, 0, 0, 0}; /* mov %edi, 1(%rip) */
    memcpy(page, patch_next, sizeof patch_next);
    emit(page + sizeof patch_next, -1);
    for (int i = 0; i < 100; i++)
        CHECK(run(page, i) == i);

    const int file = memfd_create("code", 0);
    CHECK(file >= 0 && !ftruncate(file, PAGE));
    void *in = mmap(NULL, PAGE, WRITABLE, MAP_SHARED, file, 0),
         *out = mmap(NULL, PAGE, RUNNABLE, MAP_SHARED, file, 0);
    CHECK(in != MAP_FAILED && out != MAP_FAILED);
    for (int i = 0; i < 100; i++)
        emit(in, i), CHECK(run(out, 0) == i);
    puts("ok");
}

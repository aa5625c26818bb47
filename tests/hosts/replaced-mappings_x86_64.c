/* Replaces code that has run without storing to it: by mapping over it, moving it, discarding a
 * private copy, and having the kernel write it. Code that loses its permission must stop running.
 */
#include "tests/hosts/code.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/shm.h>

int32_t in_own_text(int32_t unused);
__asm__(".text\n.balign 16\nin_own_text: mov $1, %eax; ret");

static sigjmp_buf back;

static int file_returning(int32_t value)
{
    uint8_t code[PAGE] = {0};
    const int file = memfd_create("code", 0);
    emit(code, value);
    CHECK(write(file, code, sizeof code) == sizeof code);
    return file;
}

static uint8_t *map_file(void *at, int protection, int flags, int file)
{
    uint8_t *const page = mmap(at, PAGE, protection, flags, file, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static void rewrite(uint8_t *code, int32_t value)
{
    void *const page = code - (uintptr_t)code % PAGE;
    CHECK(!mprotect(page, PAGE, WRITABLE | RUNNABLE));
    emit(code, value);
    CHECK(!mprotect(page, PAGE, RUNNABLE));
}

static void check_remapping(void)
{
    uint8_t *const page = map_file(NULL, RUNNABLE, MAP_PRIVATE, file_returning(1));
    CHECK(run(page, 0) == 1);
    CHECK(run(map_file(page, RUNNABLE, MAP_PRIVATE | MAP_FIXED, file_returning(2)), 0) == 2);
    uint8_t *const other = map_file(NULL, RUNNABLE, MAP_PRIVATE, file_returning(3));
    CHECK(run(other, 0) == 3 &&
          mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
    CHECK(run(page, 0) == 3);
    rewrite(page, 4);
    CHECK(run(page, 0) == 4 && !madvise(page, PAGE, MADV_DONTNEED) && run(page, 0) == 3);

    const int segment = shmget(IPC_PRIVATE, PAGE, 0700);
    uint8_t *const writable = shmat(segment, NULL, 0);
    CHECK(writable != MAP_FAILED && !shmctl(segment, IPC_RMID, NULL));
    emit(writable, 5);
    CHECK(shmat(segment, page, SHM_REMAP | SHM_EXEC | SHM_RDONLY) == page && run(page, 0) == 5);
    emit(writable, 6);
    CHECK(run(page, 0) == 6);
}

static void check_writes_by_kernel(void)
{
    uint8_t code[FUNCTION_SIZE];
    const int file = file_returning(1);
    const uint8_t *const shared = map_file(NULL, RUNNABLE, MAP_SHARED, file);
    uint8_t *const buffer = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    for (int i = 0; i < 5; i++) {
        emit(code, i);
        CHECK(pwrite(file, code, sizeof code, 0) == sizeof code && run(shared, 0) == i);
        CHECK(pread(file, buffer, sizeof code, 0) == sizeof code && run(buffer, 0) == i);
    }
}

/* One function across two pages, of which only the second changes. */
static void check_page_boundary(void)
{
    uint8_t *const second = map_anonymous(2 * PAGE, WRITABLE) + PAGE;
    emit(second - 1, 1);
    CHECK(!mprotect(second - PAGE, 2 * PAGE, RUNNABLE) && run(second - 1, 0) == 1);
    CHECK(!mprotect(second, PAGE, WRITABLE));
    second[0] = 2;
    CHECK(!mprotect(second, PAGE, RUNNABLE) && run(second - 1, 0) == 2);
}

static void on_fault(int number)
{
    siglongjmp(back, number);
}

static bool faults(const uint8_t *code)
{
    if (sigsetjmp(back, 1))
        return true;
    return run(code, 0) != 1;
}

static void check_permissions(void)
{
    uint8_t *const page = map_file(NULL, RUNNABLE, MAP_PRIVATE, file_returning(1));
    signal(SIGSEGV, on_fault);
    CHECK(!faults(page));
    CHECK(!mprotect(page, PAGE, PROT_READ) && faults(page));
    CHECK(!mprotect(page, PAGE, RUNNABLE) && !faults(page));
    CHECK(!munmap(page, PAGE) && faults(page));
    signal(SIGSEGV, SIG_DFL);
}

int main(void)
{
    check_remapping();
    check_writes_by_kernel();
    check_page_boundary();
    check_permissions();
    for (int i = 1; i < 5; i++) {
        CHECK(in_own_text(0) == i);
        rewrite((uint8_t *)in_own_text, i + 1);
    }
    puts("ok");
}

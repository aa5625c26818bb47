/* Rewrites hot code by the program's own stores, and changes its mapping. The newest bytes must
 * always run. */
#include "tests/hosts/hot_code.h"

#include <pthread.h>
#include <stdatomic.h>

static void store_from_outside(void)
{
    uint8_t *const code = new_hot_function(PAGE);
    for (int32_t version = 2; version < 5; version++) {
        emit(code, version);
        heat(code, version);
    }
}

static void store_to_next_instruction(void)
{
    /* test %edi, %edi; jz 1f; mov %edi, 1(%rip); 1: */
    static const uint8_t patch_unless_zero[] = {0x85, 0xff, 0x74, 6, 0x89, 0x3d, 1, 0, 0, 0};
    uint8_t *const code = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    memcpy(code, patch_unless_zero, sizeof patch_unless_zero);
    emit(code + sizeof patch_unless_zero, 1);
    heat(code, 1);
    CHECK(run(code, 7) == 7);
}

/* Each of the two pages is written alone. */
static void store_to_instruction_across_pages(void)
{
    for (size_t changed = 1; changed <= 4; changed += 3) {
        uint8_t *const code = map_anonymous(2 * (size_t)PAGE, WRITABLE | RUNNABLE) + PAGE - 3;
        emit(code, 0);
        heat(code, 0);
        code[changed] = 1;
        CHECK(run(code, 0) == 1 << 8 * (changed - 1));
    }
}

static void string_store_keeps_registers(void)
{
    uint8_t *const pages = map_anonymous(2 * (size_t)PAGE, WRITABLE | RUNNABLE);
    uint8_t *to = pages;
    size_t left = PAGE + 1;
    double kept = 1.5;
    bool carry = false;
    emit(pages + PAGE, 1);
    heat(pages + PAGE, 1);
    __asm__ volatile("stc; rep stosb"
                     : "+D"(to), "+c"(left), "+x"(kept), "=@ccc"(carry)
                     : "a"(pages[PAGE])
                     : "memory");
    CHECK(to == pages + PAGE + 1 && !left && kept == 1.5 && carry && run(pages + PAGE, 0) == 1);
}

enum { HAYSTACK_SIZE = 64 << 20, NEEDLE_SPACING = 1 << 20 };
static uint8_t *haystack;
static atomic_int searching;

static void *patch_then_end_search(void *function)
{
    while (!searching)
        usleep(100);
    emit(function, 2);
    for (size_t at = 0; at < HAYSTACK_SIZE; at += NEEDLE_SPACING)
        haystack[at] = 1;
    return NULL;
}

/* This thread stays in one instruction until the code just after it has been changed. */
static void store_by_other_thread(void)
{
    /* movb $1, (%rsi); mov $1, %al; repne scasb; jne past the function that follows */
    static const uint8_t find[] = {0xc6, 6, 1, 0xb0, 1, 0xf2, 0xae, 0x75, FUNCTION_SIZE};
    uint8_t *const code = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    pthread_t thread;
    haystack = map_anonymous(HAYSTACK_SIZE, WRITABLE);
    memcpy(code, find, sizeof find);
    emit(code + sizeof find, 1);
    emit(code + sizeof find + FUNCTION_SIZE, 2);
    emit(code + 64, 1);
    heat(code + 64, 1);
    CHECK(!pthread_create(&thread, NULL, patch_then_end_search, code + sizeof find));
    int32_t (*const search)(uint8_t *, atomic_int *, void *, size_t) = (void *)code;
    CHECK(search(haystack, &searching, NULL, HAYSTACK_SIZE) == 2);
    CHECK(!pthread_join(thread, NULL));
}

static void store_in_child(void)
{
    uint8_t *const code = new_hot_function(PAGE);
    const pid_t child = fork();
    if (!child) {
        emit(code, 2);
        heat(code, 2);
        emit(code, 3);
        _exit(run(code, 0) != 3);
    }
    CHECK(!wait_for(child) && run(code, 0) == 1);
}

static void change_mapping(void)
{
    uint8_t *code = new_hot_function(3 * (size_t)PAGE);
    uint8_t *const place = map_anonymous(4 * (size_t)PAGE, PROT_NONE);
    CHECK(mremap(code, 3 * (size_t)PAGE, 4 * (size_t)PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place) ==
          place);
    CHECK(!is_protected(place) && run(place, 0) == 1);

    code = new_hot_function(PAGE);
    CHECK(!mprotect(code, PAGE, WRITABLE | RUNNABLE));
    emit(code, 2);
    heat(code, 2);
    CHECK(!madvise(code, PAGE, MADV_DONTNEED));
    emit(code, 3);
    heat(code, 3);
    CHECK(mmap(code, PAGE, WRITABLE | RUNNABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          code);
    emit(code, 4);
    heat(code, 4);
    CHECK(!mprotect(code, PAGE, RUNNABLE) && !is_listed_as_writable("/proc/self/maps", code));
}

int main(void)
{
    store_from_outside();
    store_to_next_instruction();
    store_to_instruction_across_pages();
    string_store_keeps_registers();
    store_by_other_thread();
    store_in_child();
    change_mapping();
    puts("ok");
}

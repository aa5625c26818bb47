/* Allocates below frames that an unwinder cannot trust: no rules and a wild frame pointer, rules
 * that point at unmapped memory or at themselves, and generated code. */
#include "tests/hosts/host.h"

#include <sys/mman.h>

typedef void caller(void (*callee)(void), uintptr_t frame_pointer);
caller without_rules, with_false_rules, with_circular_rules;
extern const char without_rules_end[];

#define BODY "push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret\n"
__asm__(".text\n"
        "without_rules: " BODY "without_rules_end:\n"
        "with_false_rules: .cfi_startproc; .cfi_def_cfa rbp, 16; " BODY ".cfi_endproc\n"
        "with_circular_rules: .cfi_startproc; .cfi_def_cfa rsp, 0; " BODY ".cfi_endproc\n");

static int calls;

static void allocate(void)
{
    churn(3);
    calls++;
}

int main(void)
{
    char *const pages =
        mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    memcpy(pages, (const void *)without_rules,
           (size_t)(without_rules_end - (const char *)without_rules));
    CHECK(!mprotect(pages, 4096, PROT_READ | PROT_EXEC));
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)with_false_rules + 6};
    const uintptr_t last = (uintptr_t)pages + 2 * 4096;
    caller *const callers[] = {without_rules, with_false_rules, with_circular_rules,
                               (caller *)pages};
    const uintptr_t frame_pointers[] = {(uintptr_t)loop,
                                        0,
                                        1,
                                        last,
                                        last - 12,
                                        (uintptr_t)1 << 63,
                                        UINTPTR_MAX - 7,
                                        (uintptr_t)loop + (1 << 24)};
    /* The last page is readable in the first round only. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < ARRAY_LENGTH(callers); i++)
            for (size_t j = 0; j < ARRAY_LENGTH(frame_pointers); j++)
                callers[i](allocate, frame_pointers[j]);
        CHECK(!mprotect((void *)last, 4096, PROT_NONE));
    }
    CHECK(calls == 64);
    puts("ok");
}

/* Tiny generated functions, for the hosts that replace code. */
#ifndef TESTS_HOSTS_CODE_H
#define TESTS_HOSTS_CODE_H

#include "tests/hosts/host.h"

#include <sys/mman.h>

enum {
    PAGE = 4096,
    WRITABLE = PROT_READ | PROT_WRITE,
    RUNNABLE = PROT_READ | PROT_EXEC,
    FUNCTION_SIZE = 6,
};

/* mov $value, %eax; ret */
static inline void emit(uint8_t *at, int32_t value)
{
    at[0] = 0xb8;
    memcpy(at + 1, &value, sizeof value);
    at[5] = 0xc3;
}

static inline int32_t run(const void *code, int32_t argument)
{
    return ((int32_t(*)(int32_t))code)(argument);
}

static inline uint8_t *map_anonymous(size_t size, int protection)
{
    uint8_t *const pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

#endif

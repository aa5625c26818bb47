/* The few functions of <string.h> that the shim and the compiler use, hidden from the program.
 * libc's own may be replaced by the program, use vector registers, and would be counted. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
#include <string.h>
#pragma GCC visibility pop

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

/* Keeps the compiler from turning a loop back into a call of the function that it implements. */
static inline void keep_loop(void)
{
    __asm__ volatile("");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
void *memmove(void *destination, const void *source, size_t size)
{
    uint8_t *const to = destination;
    const uint8_t *const from = source;
    if ((uintptr_t)to - (uintptr_t)from < size) {
        for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t), keep_loop())
            ((unaligned_word *)(to + size))[-1] = ((const unaligned_word *)(from + size))[-1];
        for (; size; size--, keep_loop())
            to[size - 1] = from[size - 1];
        return destination;
    }
    size_t at = 0;
    for (; size - at >= sizeof(uint64_t); at += sizeof(uint64_t), keep_loop())
        *(unaligned_word *)(to + at) = *(const unaligned_word *)(from + at);
    for (; at < size; at++, keep_loop())
        to[at] = from[at];
    return destination;
}

void *memcpy(void *destination, const void *source, size_t size) __attribute__((alias("memmove")));

void *memset(void *destination, int value, size_t size)
{
    uint8_t *const to = destination;
    const uint64_t word = (uint8_t)value * UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (; size - at >= sizeof word; at += sizeof word, keep_loop())
        *(unaligned_word *)(to + at) = word;
    for (; at < size; at++, keep_loop())
        to[at] = (uint8_t)value;
    return destination;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *const first = left;
    const uint8_t *const second = right;
    size_t at = 0;
    while (size - at >= sizeof(uint64_t) &&
           *(const unaligned_word *)(first + at) == *(const unaligned_word *)(second + at))
        at += sizeof(uint64_t);
    for (; at < size; at++, keep_loop())
        if (first[at] != second[at])
            return first[at] - second[at];
    return 0;
}

/* clang calls this for a memcmp whose sign is not used. */
int bcmp(const void *left, const void *right, size_t size) __attribute__((alias("memcmp"), pure));

void *memchr(const void *memory, int value, size_t size)
{
    for (const uint8_t *at = memory; size; at++, size--, keep_loop())
        if (*at == (uint8_t)value)
            return (void *)at;
    return NULL;
}

size_t strlen(const char *string)
{
    size_t length = 0;
    for (; string[length]; length++)
        keep_loop();
    return length;
}

int strncmp(const char *left, const char *right, size_t limit)
{
    for (; limit; left++, right++, limit--)
        if (*left != *right || !*left)
            return (uint8_t)*left - (uint8_t)*right;
    return 0;
}

int strcmp(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return (uint8_t)*left - (uint8_t)*right;
}

char *strchr(const char *string, int character)
{
    for (; *string != (char)character; string++)
        if (!*string)
            return NULL;
    return (char *)string;
}

char *strrchr(const char *string, int character)
{
    const char *last = NULL;
    do {
        if (*string == (char)character)
            last = string;
    } while (*string++);
    return (char *)last;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

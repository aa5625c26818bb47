/* What the suites in C++ measure. LONGER and CROWDED choose the variants that helpers.bash names.
 */
#ifndef TESTS_HARNESSES_WORK_H
#define TESTS_HARNESSES_WORK_H

#include <stdint.h>
#include <stdlib.h>

#ifndef LONGER
#define LONGER 0
#endif

/* Two instructions a round. */
static inline __attribute__((always_inline)) void spin(uint64_t rounds)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\njnz 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(rounds) : : "cc");
#endif
}

static __attribute__((noinline, unused)) void growing_loop(void)
{
    spin(1000 + LONGER);
}

/* 30 blocks, of 61,500 bytes in all. Most are too large for a thread's cache, so their cost depends
 * on what the heap has free. */
static __attribute__((noinline, unused)) void allocate_blocks(void)
{
    void *volatile blocks[30];
    for (size_t i = 0; i < 30; i++)
        blocks[i] = malloc(600 + 100 * i);
    for (size_t i = 0; i < 30; i++)
        free(blocks[i * 7 % 30]);
}

#ifdef CROWDED
/* A further benchmark's fixture, which leaves holes of many sizes in the heap. */
__attribute__((constructor)) static void fragment_heap(void)
{
    static void *volatile blocks[200];
    for (size_t i = 0; i < 200; i++)
        blocks[i] = malloc(40 + 23 * i);
    for (size_t i = 0; i < 200; i += 2)
        free(blocks[i]);
}
#endif

#endif

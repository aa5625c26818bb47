/* Work whose events are known. */
#ifndef TESTS_EVENTS_WORK_H
#define TESTS_EVENTS_WORK_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* One page fault for each. */
static inline void touch_pages(size_t count)
{
    const size_t page = (size_t)getpagesize();
    char *const pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (size_t index = 0; index < count; index++)
        ((volatile char *)pages)[index * page] = 1;
    munmap(pages, count * page);
}

/* Two instructions a round. */
static inline void spin(uint64_t rounds)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, 1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
#endif
}

#endif

/* Regions that both detshim and the single-stepper can see. The two disagree by a constant about
 * the edges, so compare a region's count less that of an empty region. */
#ifndef TESTS_ORACLES_REGION_H
#define TESTS_ORACLES_REGION_H

#include "include/detshim.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An edge is a system call that ignores its arguments: one of these, and the region's name. */
enum { EDGE_SYSTEM_CALL = SYS_getppid, EDGE_BEGIN = 0x5e9b0001, EDGE_END = 0x5e9b0002 };

__attribute__((noinline, unused)) static void measure(const char *name, void (*work)(void))
{
    /* Keeps the compiler from making a different copy of this function for each caller. */
    __asm__ volatile("" : "+r"(name), "+r"(work));
    detshim_begin(name);
    syscall(EDGE_SYSTEM_CALL, (int64_t)EDGE_BEGIN, name);
    work();
    syscall(EDGE_SYSTEM_CALL, (int64_t)EDGE_END, name);
    detshim_end(name);
}

__attribute__((unused)) static void do_nothing(void)
{
}

#endif

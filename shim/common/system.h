/* System calls without libc. The program may have replaced any libc function, and its errno and
 * cancellation state must stay as they are, so code inside the process asks the kernel itself. */
#ifndef SHIM_COMMON_SYSTEM_H
#define SHIM_COMMON_SYSTEM_H

#include "shim/common/newer_linux.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* That assembly's offset for a member is the right one. */
#define CHECK_OFFSET(type, member, offset)                                                         \
    _Static_assert(offsetof(type, member) == (size_t)(offset), #member)

/* Returns the kernel's result: a negative errno on failure. */
static inline int64_t system_call6(int64_t number, uint64_t first, uint64_t second, uint64_t third,
                                   uint64_t fourth, uint64_t fifth, uint64_t sixth)
{
#if defined(__x86_64__)
    register uint64_t r10 __asm__("r10") = fourth;
    register uint64_t r8 __asm__("r8") = fifth;
    register uint64_t r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register int64_t x8 __asm__("x8") = number;
    register uint64_t x0 __asm__("x0") = first;
    register uint64_t x1 __asm__("x1") = second;
    register uint64_t x2 __asm__("x2") = third;
    register uint64_t x3 __asm__("x3") = fourth;
    register uint64_t x4 __asm__("x4") = fifth;
    register uint64_t x5 __asm__("x5") = sixth;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return (int64_t)x0;
#else
#error "detshim runs on x86-64 and arm64"
#endif
}

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
    system_call6(number, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d),               \
                 (uint64_t)(e), (uint64_t)(f))
/* SYSTEM_CALL(SYS_close, descriptor): up to six arguments, pointers or integers. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* For calls that return an address. */
static inline bool system_failed(int64_t result)
{
    return (uint64_t)result > (uint64_t)-4096;
}

/* Reads up to capacity - 1 bytes of a file and terminates them. Returns how many, or -errno. */
int64_t system_read_file(const char *path, char *buffer, size_t capacity);

/* The clock's reading in nanoseconds, or -errno. */
int64_t system_clock(int32_t clock);

/* Whether every byte of the range can be read without a fault. Costs a system call a page. */
bool system_is_readable(uintptr_t address, size_t size);

/* Blocks every signal and returns the mask that was in force. */
uint64_t system_block_signals(void);
void system_set_signal_mask(uint64_t mask);

/* A few words for an errno, given with either sign. */
const char *system_error_text(int64_t error);

#endif

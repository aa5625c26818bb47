/* System calls without libc. The program may have replaced any libc function, and its errno and
 * cancellation state must stay as they are, so code inside the process asks the kernel itself. */
#ifndef SHIM_COMMON_SYSTEM_H
#define SHIM_COMMON_SYSTEM_H

/* The shim's own calls carry a tag, by which a seccomp filter can tell them from the program's; see
 * shim/sandbox/seccomp.h. It lies in the upper half of an argument where the kernel ignores that,
 * and is the sum of this and the address after the system call instruction. So it holds in every
 * image, and one that is left in a register does nothing for a call from elsewhere. */
#define SYSTEM_TAG_OFFSET 0x5d37a1c9

#ifndef __ASSEMBLER__

#include "shim/common/newer_linux.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOT_INLINED __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
/* For a large zeroed variable of which most processes touch little. The linker puts these after the
 * others, which then share a few pages. */
#define SPARSE __attribute__((section(".bss.sparse")))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* That assembly's offset for a member is the right one. */
#define CHECK_OFFSET(type, member, offset)                                                         \
    _Static_assert(offsetof(type, member) == (size_t)(offset), #member)

enum tagged_argument { TAG_IN_FIRST = 0, TAG_IN_FIFTH = 4, TAG_IN_SIXTH = 5 };

struct system_request {
    int64_t number;
    uint64_t arguments[6];
};

/* These return the kernel's result: a negative errno on failure. */

/* Adds no tag, and so serves for a call that is the program's. */
int64_t system_call_as_is(const struct system_request *request);

/* If set, each of the shim's own calls goes through this, with its tag. */
extern int64_t (*system_call_guard)(const struct system_request *request);

/* Puts a guard in front of the others, unless `next` shows that it is there already. `next` gets
 * the function that it is to pass calls on to. */
void system_add_guard(__typeof__(system_call_guard) guard, __typeof__(system_call_guard) *next);

int64_t system_call6(int64_t number, uint64_t first, uint64_t second, uint64_t third,
                     uint64_t fourth, uint64_t fifth, uint64_t sixth);

/* The address that the kernel sees for the calls of these functions. */
extern const char system_call_site[] __attribute__((visibility("hidden")));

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

struct text;

/* Appends the path of an open file, if the kernel knows one. */
void system_name_descriptor(int64_t descriptor, struct text *path);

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
#endif

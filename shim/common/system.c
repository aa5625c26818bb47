#include "shim/common/system.h"

#include "shim/common/text.h"

#include "shim/common/duration.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>

enum { SMALLEST_PAGE = 4096, NO_SUCH_MASK_OPERATION = -1 };

#if defined(__x86_64__)
#define LOAD_AND_CALL                                                                              \
    "mov (%rdi), %rax; mov 16(%rdi), %rsi; mov 24(%rdi), %rdx; mov 32(%rdi), %r10\n"               \
    "mov 40(%rdi), %r8; mov 48(%rdi), %r9; mov 8(%rdi), %rdi; syscall\n"
#elif defined(__aarch64__)
#define LOAD_AND_CALL                                                                              \
    "ldp x4, x5, [x0, 40]; ldp x2, x3, [x0, 24]; ldr x1, [x0, 16]; ldp x8, x0, [x0]; svc 0\n"
#else
#error "detshim runs on x86-64 and arm64"
#endif

__asm__(".pushsection .text; .globl system_call_as_is, system_call_site\n"
        ".hidden system_call_as_is, system_call_site; .type system_call_as_is, %function\n"
        ".balign 16; system_call_as_is: .cfi_startproc\n" LOAD_AND_CALL "system_call_site: ret\n"
        ".cfi_endproc; .size system_call_as_is, . - system_call_as_is; .popsection");

int64_t (*system_call_guard)(const struct system_request *request);

void system_add_guard(__typeof__(system_call_guard) guard, __typeof__(system_call_guard) *next)
{
    if (*next)
        return;
    *next = system_call_guard ? system_call_guard : system_call_as_is;
    __atomic_store_n(&system_call_guard, guard, __ATOMIC_RELEASE);
}

/* Most calls have no sixth argument, or one of 32 bits. Those listed have a wider one. */
static enum tagged_argument place_for_tag(int64_t number)
{
    switch (number) {
    case SYS_mmap:
        return TAG_IN_FIFTH;
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_pselect6:
    case SYS_recvfrom:
        return TAG_IN_FIRST;
    default:
        return TAG_IN_SIXTH;
    }
}

int64_t system_call6(int64_t number, uint64_t first, uint64_t second, uint64_t third,
                     uint64_t fourth, uint64_t fifth, uint64_t sixth)
{
    struct system_request request = {number, {first, second, third, fourth, fifth, sixth}};
    uint64_t *const tagged = &request.arguments[place_for_tag(number)];
    *tagged = (uint32_t)*tagged | ((uintptr_t)system_call_site + SYSTEM_TAG_OFFSET) << 32;
    return UNLIKELY(system_call_guard) ? system_call_guard(&request) : system_call_as_is(&request);
}

int64_t system_read_file(const char *path, char *buffer, size_t capacity)
{
    const int64_t file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return file;
    size_t length = 0;
    int64_t got = 0;
    while (length + 1 < capacity &&
           (got = SYSTEM_CALL(SYS_read, file, buffer + length, capacity - 1 - length)) > 0)
        length += (size_t)got;
    SYSTEM_CALL(SYS_close, file);
    buffer[length] = '\0';
    return got < 0 ? got : (int64_t)length;
}

void system_name_descriptor(int64_t descriptor, struct text *path)
{
    char link[64];
    struct text text = text_in(link, sizeof link);
    text_format(&text, "/proc/thread-self/fd/%ld", descriptor);
    const int64_t length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, link, path->data + path->length,
                                       path->capacity - path->length - 1);
    path->length += length > 0 ? (size_t)length : 0;
    path->data[path->length] = '\0';
}

int64_t system_clock(int32_t clock)
{
    struct timespec now = {0};
    const int64_t result = SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    return result < 0 ? result : now.tv_sec * SECOND + now.tv_nsec;
}

/* The kernel copies the new mask in before it looks at the operation, so the error tells an
 * unreadable page from a readable one, and nothing changes. Sandboxes always allow this call. */
bool system_is_readable(uintptr_t address, size_t size)
{
    if (address < SMALLEST_PAGE || address + size < address)
        return false;
    for (uintptr_t page = address & -(uintptr_t)SMALLEST_PAGE; page < address + size;
         page += SMALLEST_PAGE)
        if (SYSTEM_CALL(SYS_rt_sigprocmask, NO_SUCH_MASK_OPERATION, page, 0, sizeof(uint64_t)) ==
            -EFAULT)
            return false;
    return true;
}

uint64_t system_block_signals(void)
{
    const uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void system_set_signal_mask(uint64_t mask)
{
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

const char *system_error_text(int64_t error)
{
    static const char *const texts[] = {
        [EPERM] = "operation not permitted",
        [ENOENT] = "no such file or directory",
        [EIO] = "input/output error",
        [E2BIG] = "argument list too long",
        [ENOEXEC] = "not in a usable executable format",
        [ENOMEM] = "out of memory",
        [EACCES] = "permission denied",
        [EBUSY] = "busy",
        [EEXIST] = "it already exists",
        [ENODEV] = "not supported by the device",
        [ENOTDIR] = "not a directory",
        [EINVAL] = "invalid argument",
        [ENFILE] = "too many open files in the system",
        [EMFILE] = "too many open files",
        [EFBIG] = "the limit on file size is reached",
        [ENOSPC] = "the disk is nearly full",
        [EROFS] = "read-only file system",
        [ENAMETOOLONG] = "the name is too long",
        [ENOSYS] = "not implemented by the kernel",
        [ELOOP] = "too many symbolic links",
        [EOPNOTSUPP] = "not supported",
        [ESTALE] = "the file was moved or replaced",
        [EDQUOT] = "the disk quota is used up",
    };
    const uint64_t number = (uint64_t)(error < 0 ? -error : error);
    return number < ARRAY_LENGTH(texts) && texts[number] ? texts[number] : "unexpected error";
}

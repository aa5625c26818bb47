#include "shim/translate/run/call_outputs.h"

#include "shim/common/system.h"
#include "shim/translate/cache/keys.h"

#include <linux/ioctl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    LARGEST_STRUCTURE = 512, /* of those that the calls below fill in */
    MOST_VECTORS = 1024,
    TERMINAL_REQUESTS = 'T', /* the type of ioctl that FIONREAD and FIONBIO have too */
};

/* A call that writes only where its arguments point. */
struct direct_call {
    bool known;
    uint8_t pointers; /* a bit for each such argument */
    uint8_t count;    /* the argument that gives the number of elements there */
    uint8_t element_size;
};

#define AT(argument) (1U << (argument))
#define NOTHING(name) [SYS_##name] = {true, 0, 0, 0}
#define STRUCTURES(name, pointers) [SYS_##name] = {true, pointers, 0, 0}
#define ARRAYS(name, pointers, count, type) [SYS_##name] = {true, pointers, count, sizeof(type)}

/* The calls that programs make often. */
static const struct direct_call direct_calls[] = {
    NOTHING(access),
    NOTHING(alarm),
    NOTHING(bind),
    NOTHING(chdir),
    NOTHING(chmod),
    NOTHING(close),
    NOTHING(connect),
    NOTHING(dup),
    NOTHING(dup2),
    NOTHING(dup3),
    NOTHING(epoll_create1),
    NOTHING(epoll_ctl),
    NOTHING(eventfd2),
    NOTHING(execve),
    NOTHING(exit),
    NOTHING(exit_group),
    NOTHING(faccessat),
    NOTHING(fadvise64),
    NOTHING(fallocate),
    NOTHING(fchdir),
    NOTHING(fchmod),
    NOTHING(fdatasync),
    NOTHING(flock),
    NOTHING(fork),
    NOTHING(fsync),
    NOTHING(ftruncate),
    NOTHING(getegid),
    NOTHING(geteuid),
    NOTHING(getgid),
    NOTHING(getpid),
    NOTHING(getppid),
    NOTHING(getpriority),
    NOTHING(gettid),
    NOTHING(getuid),
    NOTHING(kill),
    NOTHING(listen),
    NOTHING(lseek),
    NOTHING(membarrier),
    NOTHING(memfd_create),
    NOTHING(mkdir),
    NOTHING(mkdirat),
    NOTHING(msync),
    NOTHING(open),
    NOTHING(openat),
    NOTHING(pause),
    NOTHING(pwrite64),
    NOTHING(pwritev),
    NOTHING(rename),
    NOTHING(renameat),
    NOTHING(rmdir),
    NOTHING(rt_sigreturn),
    NOTHING(rt_sigsuspend),
    NOTHING(sched_setaffinity),
    NOTHING(sched_yield),
    NOTHING(sendmsg),
    NOTHING(sendto),
    NOTHING(set_robust_list),
    NOTHING(setpriority),
    NOTHING(setsockopt),
    NOTHING(shutdown),
    NOTHING(socket),
    NOTHING(tgkill),
    NOTHING(umask),
    NOTHING(unlink),
    NOTHING(unlinkat),
    NOTHING(utimensat),
    NOTHING(vfork),
    NOTHING(write),
    NOTHING(writev),

    STRUCTURES(accept, AT(1) | AT(2)),
    STRUCTURES(accept4, AT(1) | AT(2)),
    STRUCTURES(clock_getres, AT(1)),
    STRUCTURES(clock_gettime, AT(1)),
    STRUCTURES(clock_nanosleep, AT(3)),
    STRUCTURES(clone, AT(2) | AT(3)),
    STRUCTURES(fcntl, AT(2)),
    STRUCTURES(fstat, AT(1)),
    STRUCTURES(fstatfs, AT(1)),
    STRUCTURES(futex, AT(0) | AT(4)),
    STRUCTURES(getcpu, AT(0) | AT(1)),
    STRUCTURES(getpeername, AT(1) | AT(2)),
    STRUCTURES(getrusage, AT(1)),
    STRUCTURES(getsockname, AT(1) | AT(2)),
    STRUCTURES(gettimeofday, AT(0) | AT(1)),
    STRUCTURES(lstat, AT(1)),
    STRUCTURES(nanosleep, AT(1)),
    STRUCTURES(newfstatat, AT(2)),
    STRUCTURES(pipe, AT(0)),
    STRUCTURES(pipe2, AT(0)),
    STRUCTURES(prlimit64, AT(3)),
    STRUCTURES(rseq, AT(0)),
    STRUCTURES(rt_sigaction, AT(2)),
    STRUCTURES(rt_sigpending, AT(0)),
    STRUCTURES(rt_sigprocmask, AT(2)),
    STRUCTURES(rt_sigtimedwait, AT(1)),
    STRUCTURES(sendfile, AT(2)),
    STRUCTURES(setitimer, AT(2)),
    STRUCTURES(sigaltstack, AT(1)),
    STRUCTURES(socketpair, AT(3)),
    STRUCTURES(stat, AT(1)),
    STRUCTURES(statfs, AT(1)),
    STRUCTURES(statx, AT(4)),
    STRUCTURES(sysinfo, AT(0)),
    STRUCTURES(time, AT(0)),
    STRUCTURES(timer_settime, AT(3)),
    STRUCTURES(timerfd_settime, AT(3)),
    STRUCTURES(times, AT(0)),
    STRUCTURES(uname, AT(0)),
    STRUCTURES(wait4, AT(1) | AT(3)),
    STRUCTURES(waitid, AT(2) | AT(4)),

    ARRAYS(epoll_pwait, AT(1), 2, struct epoll_event),
    ARRAYS(epoll_pwait2, AT(1), 2, struct epoll_event),
    ARRAYS(epoll_wait, AT(1), 2, struct epoll_event),
    ARRAYS(getcwd, AT(0), 1, char),
    ARRAYS(getdents64, AT(1), 2, char),
    ARRAYS(getrandom, AT(0), 1, char),
    ARRAYS(madvise, AT(0), 1, char),
    ARRAYS(mincore, AT(2), 1, char),
    ARRAYS(mprotect, AT(0), 1, char),
    ARRAYS(munmap, AT(0), 1, char),
    ARRAYS(pkey_mprotect, AT(0), 1, char),
    ARRAYS(poll, AT(0), 1, struct pollfd),
    ARRAYS(ppoll, AT(0) | AT(2), 1, struct pollfd),
    ARRAYS(pread64, AT(1), 2, char),
    ARRAYS(pselect6, AT(1) | AT(2) | AT(3) | AT(4), 0, char),
    ARRAYS(read, AT(1), 2, char),
    ARRAYS(readlink, AT(1), 2, char),
    ARRAYS(readlinkat, AT(2), 3, char),
    ARRAYS(recvfrom, AT(1) | AT(4) | AT(5), 2, char),
    ARRAYS(sched_getaffinity, AT(2), 1, char),
    ARRAYS(select, AT(1) | AT(2) | AT(3) | AT(4), 0, char),
};

static void add(struct call_outputs *outputs, uintptr_t start, size_t size)
{
    if (start && size)
        outputs->ranges[outputs->count++] =
            (struct address_range){start, start + size < start ? UINTPTR_MAX : start + size};
}

static bool add_direct(const struct translate_system_call *call, struct call_outputs *outputs)
{
    if (call->number >= ARRAY_LENGTH(direct_calls))
        return false;
    const struct direct_call entry = direct_calls[call->number];
    size_t size = 0;
    if (__builtin_mul_overflow(call->arguments[entry.count], entry.element_size, &size))
        return false;
    /* Beside an array there may be an address or a timeout. */
    const bool lone_array = entry.element_size && !(entry.pointers & (entry.pointers - 1));
    if (!lone_array && size < LARGEST_STRUCTURE)
        size = LARGEST_STRUCTURE;
    for (uint32_t bits = entry.pointers; bits; bits &= bits - 1)
        add(outputs, call->arguments[__builtin_ctz(bits)], size);
    return entry.known;
}

static bool read_memory(void *copy, uintptr_t address, size_t size)
{
    return system_is_readable(address, size) && keys_read(copy, address, size);
}

/* One range around all the buffers. */
static bool add_vectors(uintptr_t vectors, size_t count, struct call_outputs *outputs)
{
    struct address_range around = {UINTPTR_MAX, 0};
    if (count > MOST_VECTORS || !system_is_readable(vectors, count * sizeof(struct iovec)))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct iovec vector;
        keys_read(&vector, vectors + i * sizeof vector, sizeof vector);
        const uintptr_t start = (uintptr_t)vector.iov_base;
        if (start + vector.iov_len < start)
            return false;
        around.start = start < around.start ? start : around.start;
        around.end = start + vector.iov_len > around.end ? start + vector.iov_len : around.end;
    }
    outputs->ranges[outputs->count++] = around;
    return true;
}

static bool add_message(uintptr_t address, struct call_outputs *outputs)
{
    struct msghdr message;
    if (!read_memory(&message, address, sizeof message))
        return false;
    add(outputs, address, sizeof message);
    add(outputs, (uintptr_t)message.msg_name, message.msg_namelen);
    add(outputs, (uintptr_t)message.msg_control, message.msg_controllen);
    return add_vectors((uintptr_t)message.msg_iov, message.msg_iovlen, outputs);
}

static bool add_socket_option(const uint64_t *arguments, struct call_outputs *outputs)
{
    socklen_t size = 0;
    if (!read_memory(&size, arguments[4], sizeof size))
        return false;
    add(outputs, arguments[3], size);
    add(outputs, arguments[4], sizeof size);
    return true;
}

/* After the flags, clone3's argument has the places for a pidfd and for two copies of the id. */
static bool add_task_ids(uintptr_t address, struct call_outputs *outputs)
{
    uint64_t words[4];
    if (!read_memory(words, address, sizeof words))
        return false;
    for (size_t i = 1; i < ARRAY_LENGTH(words); i++)
        add(outputs, words[i], sizeof(int32_t));
    return true;
}

static bool add_outputs(const struct translate_system_call *call, bool follow_pointers,
                        struct call_outputs *outputs)
{
    const uint64_t *const arguments = call->arguments;
    switch (call->number) {
    case SYS_mmap:
        add(outputs, arguments[3] & MAP_FIXED ? arguments[0] : 0, arguments[1]);
        return true;
    case SYS_mremap:
        add(outputs, arguments[0], arguments[1]);
        add(outputs, arguments[3] & MREMAP_FIXED ? arguments[4] : 0, arguments[2]);
        return true;
    case SYS_brk: {
        const uintptr_t end = follow_pointers ? (uintptr_t)SYSTEM_CALL(SYS_brk, 0) : UINTPTR_MAX;
        add(outputs, arguments[0], end > arguments[0] ? end - arguments[0] : 0);
        return true;
    }
    case SYS_ioctl:
        add(outputs, arguments[2], LARGEST_STRUCTURE + _IOC_SIZE(arguments[1]));
        return _IOC_TYPE(arguments[1]) == TERMINAL_REQUESTS;
    case SYS_prctl:
        add(outputs, arguments[1], LARGEST_STRUCTURE);
        return arguments[0] == PR_SET_NAME || arguments[0] == PR_GET_NAME;
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        return follow_pointers && add_vectors(arguments[1], arguments[2], outputs);
    case SYS_recvmsg:
        return follow_pointers && add_message(arguments[1], outputs);
    case SYS_getsockopt:
        return follow_pointers && add_socket_option(arguments, outputs);
    case SYS_clone3:
        return follow_pointers && add_task_ids(arguments[0], outputs);
    default:
        return add_direct(call, outputs);
    }
}

void call_outputs_find(const struct translate_system_call *call, bool follow_pointers,
                       struct call_outputs *outputs)
{
    outputs->count = 0;
    if (!add_outputs(call, follow_pointers, outputs))
        *outputs = (struct call_outputs){1, {{0, UINTPTR_MAX}}};
}

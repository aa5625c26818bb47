#include "shim/schedule/transfers.h"

#include "shim/common/duration.h"
#include "shim/schedule/account.h"
#include "shim/schedule/descriptors.h"
#include "shim/schedule/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <termios.h>

static int32_t ready_events(int32_t descriptor, int16_t events, struct timespec patience)
{
    struct pollfd entry = {descriptor, events, 0};
    return SYSTEM_CALL(SYS_ppoll, &entry, 1, &patience) > 0 ? entry.revents : 0;
}

static int64_t flags_of(int32_t descriptor)
{
    return SYSTEM_CALL(SYS_fcntl, descriptor, F_GETFL);
}

static uint64_t message_flags(const struct wait *wait)
{
    switch (wait->call->number) {
    case SYS_recvmsg:
    case SYS_sendmsg:
        return wait->arguments[2];
    case SYS_recvfrom:
    case SYS_sendto:
    case SYS_recvmmsg:
    case SYS_sendmmsg:
        return wait->arguments[3];
    case SYS_preadv2:
    case SYS_pwritev2:
        return wait->arguments[5] & RWF_NOWAIT ? MSG_DONTWAIT : 0;
    default:
        return 0;
    }
}

/* False if the call does not wait at all. */
static bool prepare(struct wait *wait, int32_t number, struct descriptor descriptor, bool out)
{
    const int64_t flags = flags_of(number);
    struct timeval timeout = {0};
    if (flags < 0 || flags & O_NONBLOCK || (flags & O_ACCMODE) == (out ? O_RDONLY : O_WRONLY) ||
        message_flags(wait) & (MSG_DONTWAIT | MSG_ERRQUEUE | (out ? 0 : MSG_OOB)))
        return false;
    if (descriptor.socket)
        SYSTEM_CALL(SYS_getsockopt, number, SOL_SOCKET, out ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
                    &(socklen_t){sizeof timeout});
    wait->restarts = !timeout.tv_sec && !timeout.tv_usec;
    if (!wait->restarts)
        wait_set_timeout(wait, (uintptr_t)&timeout, MICROSECOND, false);
    wait->timeout_result = -EAGAIN;
    wait->channel = descriptor.channel;
    wait->events = (descriptor.reach == REACH_INSIDE ? 0 : EVENT_OUTSIDE) |
                   (descriptor.reach == REACH_OUTSIDE         ? 0
                    : out                                     ? EVENT_ROOM
                    : descriptor.socket || descriptor.channel ? EVENT_DATA
                                                              : EVENT_ANY);
    return true;
}

/* An empty pipe with no writer is at its end, which tee shows without taking a byte. */
static bool has_had_writer(int32_t descriptor, struct timespec patience)
{
    int32_t ends[2] = {0};
    if (ready_events(descriptor, POLLIN, patience) || SYSTEM_CALL(SYS_pipe2, ends, O_CLOEXEC) < 0)
        return true;
    const int64_t result = SYSTEM_CALL(SYS_tee, descriptor, ends[1], 1, SPLICE_F_NONBLOCK);
    SYSTEM_CALL(SYS_close, ends[0]);
    SYSTEM_CALL(SYS_close, ends[1]);
    return result != 0;
}

/* A terminal may be set to end a read that finds nothing, which polling does not show. */
static bool waits_for_input(int32_t number)
{
    struct termios terminal = {0};
    return SYSTEM_CALL(SYS_ioctl, number, TCGETS, &terminal) < 0 || terminal.c_lflag & ICANON ||
           terminal.c_cc[VMIN];
}

/* Nor does it show the end of a FIFO that has never had a writer. */
static bool can_read(const struct wait *wait, int32_t number, struct descriptor descriptor)
{
    if (!wait->listening)
        return descriptor.reach != REACH_OUTSIDE && ready_events(number, POLLIN, wait->patience);
    return ready_events(number, POLLIN, wait->patience) ||
           (descriptor.channel && !has_had_writer(number, (struct timespec){0}));
}

/* Input from outside is not even looked for until nothing else can run. */
static bool await_input(struct wait *wait, int32_t number, struct descriptor descriptor)
{
    const bool outside = descriptor.reach == REACH_OUTSIDE;
    if (can_read(wait, number, descriptor))
        return true;
    if (!prepare(wait, number, descriptor, false) || (outside && !waits_for_input(number))) {
        if (outside)
            account_outside(wait->thread, wait->name);
        return true;
    }
    while (wait_again(wait))
        if (can_read(wait, number, descriptor))
            return true;
    return false;
}

static bool asks_for_nothing(const struct wait *wait)
{
    return (wait->call->number == SYS_read || wait->call->number == SYS_readv) &&
           !wait->arguments[2];
}

static void receive_all(struct wait *wait, int32_t number, struct descriptor descriptor)
{
    const uint64_t *const argument = wait->arguments;
    uint64_t done = 0;
    int64_t got = 0;
    do {
        got = SYSTEM_CALL(SYS_recvfrom, number, argument[1] + done, argument[2] - done,
                          argument[3] | MSG_DONTWAIT, argument[4], argument[5]);
        done += got > 0 ? (uint64_t)got : 0;
        tasks_raise(EVENT_ROOM, 0);
    } while (got > 0 && done < argument[2] && await_input(wait, number, descriptor));
    wait_answer(wait, done ? (int64_t)done : got);
}

static bool is_stream(int32_t number)
{
    int32_t type = 0;
    SYSTEM_CALL(SYS_getsockopt, number, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

void transfer_in(struct wait *wait)
{
    const int32_t number = (int32_t)wait->arguments[0];
    const struct descriptor descriptor = descriptor_examine(number);
    if (descriptor.reach == REACH_NONE || asks_for_nothing(wait) ||
        !await_input(wait, number, descriptor))
        return;
    if (descriptor.reach != REACH_OUTSIDE)
        tasks_raise(EVENT_ROOM, descriptor.channel);
    if (wait->call->number == SYS_recvfrom &&
        (wait->arguments[3] & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
        is_stream(number) && !(flags_of(number) & O_NONBLOCK))
        receive_all(wait, number, descriptor);
}

/* The flag belongs to all who share the open file, but none of the run does anything meanwhile. */
static int64_t call_without_blocking(int32_t descriptor, int64_t number, const uint64_t *argument)
{
    const int64_t flags = flags_of(descriptor);
    SYSTEM_CALL(SYS_fcntl, descriptor, F_SETFL, flags | O_NONBLOCK);
    const int64_t result = system_call6(number, argument[0], argument[1], argument[2], argument[3],
                                        argument[4], argument[5]);
    SYSTEM_CALL(SYS_fcntl, descriptor, F_SETFL, flags);
    return result;
}

/* What is left of the piece that the call has reached. The kernel has read the list already. */
static struct iovec rest_of(const struct wait *wait, uint64_t done)
{
    const uint64_t *const argument = wait->arguments;
    const struct iovec whole = {(void *)argument[1], argument[2]};
    const struct iovec *piece = &whole;
    size_t count = wait->call->number != SYS_sendmmsg;
    if (wait->call->number == SYS_writev || wait->call->number == SYS_pwritev2) {
        piece = whole.iov_base;
        count = whole.iov_len;
    } else if (wait->call->number == SYS_sendmsg) {
        piece = ((const struct msghdr *)argument[1])->msg_iov;
        count = ((const struct msghdr *)argument[1])->msg_iovlen;
    }
    for (; count && done >= piece->iov_len; count--)
        done -= piece++->iov_len;
    return count ? (struct iovec){(uint8_t *)piece->iov_base + done, piece->iov_len - done}
                 : (struct iovec){0};
}

/* Where the kernel can be asked not to wait, the flag is left alone, for the sake of outsiders. */
static int64_t send_some(const struct wait *wait, struct descriptor descriptor, uint64_t done)
{
    const int32_t number = (int32_t)wait->arguments[0];
    if (!done && wait->call->number != SYS_write)
        return call_without_blocking(number, (int64_t)wait->call->number, wait->arguments);
    const struct iovec rest = rest_of(wait, done);
    if (done && !rest.iov_len)
        return 0;
    if (descriptor.socket)
        return SYSTEM_CALL(SYS_sendto, number, rest.iov_base, rest.iov_len,
                           message_flags(wait) | MSG_DONTWAIT);
    const uint64_t plain[6] = {(uint64_t)number, (uintptr_t)rest.iov_base, rest.iov_len};
    const int64_t result = SYSTEM_CALL(SYS_pwritev2, number, &rest, 1, -1, 0, RWF_NOWAIT);
    return result == -EOPNOTSUPP ? call_without_blocking(number, SYS_write, plain) : result;
}

static void note_sent(const struct wait *wait, int32_t number, struct descriptor descriptor)
{
    if (descriptor.loopback)
        loopback_push(wait->thread, number);
    tasks_raise(EVENT_DATA, descriptor.channel);
}

/* For a call that cannot wait. It is made here if something has to follow it. */
static void send_at_once(struct wait *wait, int32_t number, struct descriptor descriptor)
{
    if (descriptor.loopback) {
        wait_answer(wait, wait_call_with(wait, 0, wait->arguments[0]));
        wait->thread->task->signalled |= wait->call->result == -EPIPE;
    }
    note_sent(wait, number, descriptor);
}

/* Output to the outside blocks with the turn held, so its reader's speed changes nothing. */
void transfer_out(struct wait *wait)
{
    const int32_t number = (int32_t)wait->arguments[0];
    const struct descriptor descriptor = descriptor_examine(number);
    if (descriptor.reach == REACH_NONE || descriptor.reach == REACH_OUTSIDE)
        return;
    if (descriptor.socket && wait->call->number != SYS_write)
        descriptors_note_port(number);
    if (!prepare(wait, number, descriptor, true)) {
        send_at_once(wait, number, descriptor);
        return;
    }
    uint64_t done = 0;
    int64_t result = 0;
    for (;;) {
        result = send_some(wait, descriptor, done);
        if (result >= 0)
            note_sent(wait, number, descriptor);
        if (result > 0)
            done += (uint64_t)result;
        else if (result != -EAGAIN || !wait_again(wait))
            break;
        else if (wait->listening)
            ready_events(number, POLLOUT, wait->patience);
    }
    wait->thread->task->signalled |= result == -EPIPE;
    if (done || result != -EAGAIN)
        wait_answer(wait, done ? (int64_t)done : result);
}

void transfer_across(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    const uint64_t call = wait->call->number;
    const int32_t from = (int32_t)argument[call == SYS_sendfile];
    const int32_t to = (int32_t)argument[call == SYS_sendfile ? 0 : call == SYS_tee ? 1 : 2];
    const struct descriptor source = descriptor_examine(from);
    const struct descriptor sink = descriptor_examine(to);
    const bool waits =
        call == SYS_sendfile || !(argument[call == SYS_tee ? 3 : 5] & SPLICE_F_NONBLOCK);
    if (waits && source.reach != REACH_NONE && !await_input(wait, from, source))
        return;
    if (waits && (sink.reach == REACH_INSIDE || sink.reach == REACH_EITHER) &&
        prepare(wait, to, sink, true)) {
        int64_t result = 0;
        while ((result = call_without_blocking(to, (int64_t)call, argument)) == -EAGAIN)
            if (!wait_again(wait))
                return;
        wait_answer(wait, result);
        note_sent(wait, to, sink);
    } else if (sink.loopback && waits) {
        send_at_once(wait, to, sink);
    }
    tasks_raise(EVENT_DATA | EVENT_ROOM, 0);
}

/* The call waits whatever the pipe's own flags are, and only until some pages can be moved. */
void transfer_pages(struct wait *wait)
{
    const int32_t number = (int32_t)wait->arguments[0];
    const struct descriptor pipe = descriptor_examine(number);
    const int16_t need = (flags_of(number) & O_ACCMODE) == O_RDONLY ? POLLIN : POLLOUT;
    wait->events = EVENT_DATA | EVENT_ROOM;
    wait->channel = pipe.channel;
    wait->restarts = true;
    while (pipe.reach == REACH_INSIDE && pipe.channel && wait->arguments[2] &&
           !(wait->arguments[3] & SPLICE_F_NONBLOCK) && !ready_events(number, need, wait->patience))
        if (!wait_again(wait))
            return;
    tasks_raise(EVENT_DATA | EVENT_ROOM, pipe.channel);
}

void transfer_connect(struct wait *wait)
{
    const int32_t number = (int32_t)wait->arguments[0];
    const struct descriptor descriptor = descriptor_examine(number);
    if (!descriptor.socket)
        return;
    const bool waits = prepare(wait, number, descriptor, true);
    int64_t result = 0;
    wait->timeout_result = -EINPROGRESS;
    if (descriptors_is_port_of_run(wait->arguments[1]))
        loopback_steady(number);
    while ((result = call_without_blocking(number, SYS_connect, wait->arguments)) == -EAGAIN &&
           waits)
        if (!wait_again(wait))
            return;
    descriptors_note_port(number);
    tasks_raise(EVENT_DATA, 0);
    if (waits && (result == -EINPROGRESS || result == -EALREADY)) {
        while (!ready_events(number, POLLOUT, wait->patience))
            if (!wait_again(wait))
                return;
        /* A second call reports how the first has ended. */
        result = call_without_blocking(number, SYS_connect, wait->arguments);
    }
    wait_answer(wait, result);
}

/* Opening one end of a FIFO waits for the other. A pipe that is reached through /proc does not. */
void transfer_open(struct wait *wait)
{
    const bool has_folder = wait->call->number == SYS_openat;
    const int32_t folder = has_folder ? (int32_t)wait->arguments[0] : AT_FDCWD;
    const uint64_t path = wait->arguments[has_folder];
    const uint64_t flags =
        wait->call->number == SYS_creat ? O_WRONLY : wait->arguments[has_folder + 1];
    struct stat facts = {0};
    struct statfs file_system = {0};
    if (flags & (O_DIRECTORY | O_PATH | O_EXCL) ||
        SYSTEM_CALL(SYS_newfstatat, folder, path, &facts, 0) < 0 || !S_ISFIFO(facts.st_mode))
        return;
    wait->events = EVENT_DATA | EVENT_ROOM;
    wait->channel = facts.st_ino;
    wait->restarts = true;
    int64_t opened = 0;
    while ((opened = SYSTEM_CALL(SYS_openat, folder, path, flags | O_NONBLOCK,
                                 wait->arguments[has_folder + 2])) == -ENXIO &&
           !(flags & O_NONBLOCK))
        if (!wait_again(wait))
            return;
    tasks_raise(EVENT_DATA | EVENT_ROOM, facts.st_ino);
    if (opened >= 0 && !(flags & O_NONBLOCK)) {
        SYSTEM_CALL(SYS_fstatfs, opened, &file_system);
        while ((flags & O_ACCMODE) == O_RDONLY && file_system.f_type != PIPEFS_MAGIC &&
               !has_had_writer((int32_t)opened, wait->patience)) {
            if (!wait_again(wait)) {
                SYSTEM_CALL(SYS_close, opened);
                return;
            }
        }
        SYSTEM_CALL(SYS_fcntl, opened, F_SETFL, flags);
    }
    wait_answer(wait, opened);
}

void transfer_close(struct wait *wait)
{
    const struct descriptor descriptor = descriptor_examine((int32_t)wait->arguments[0]);
    tasks_raise(descriptor.reach == REACH_NONE ? EVENT_UNLOCK : EVENT_DATA | EVENT_ROOM,
                descriptor.channel);
}

void transfer_queued_message(struct wait *wait)
{
    const int32_t number = (int32_t)wait->arguments[0];
    const bool out = wait->call->number == SYS_mq_timedsend;
    if (prepare(wait, number, (struct descriptor){.reach = REACH_INSIDE}, out) &&
        wait_set_timeout(wait, wait->arguments[4], 1, true)) {
        wait->timeout_result = -ETIMEDOUT;
        while (!ready_events(number, out ? POLLOUT : POLLIN, wait->patience))
            if (!wait_again(wait))
                return;
    }
    tasks_raise(EVENT_DATA | EVENT_ROOM, 0);
}

#include "shim/schedule/polling.h"

#include "shim/common/duration.h"
#include "shim/common/system.h"
#include "shim/schedule/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

enum { SETS = 3, WORD_BITS = 64, MOST_SELECTED = 1 << 16, MOST_WATCHED = 1 << 12 };

/* The descriptors with a reach beyond the run that this process has given to any epoll. */
static uint8_t watched[MOST_WATCHED] SPARSE;
static uint32_t watched_count;

static void set_milliseconds(struct wait *wait, uint64_t argument)
{
    if ((int32_t)argument >= 0)
        wait->deadline = clock_elapsed() + (int32_t)argument * MILLISECOND;
}

/* False if the kernel will refuse it. */
static bool set_mask(struct wait *wait, uint64_t address, uint64_t size)
{
    wait->signal_mask = (const uint64_t *)address;
    wait->events = EVENT_ANY & ~(uint32_t)(EVENT_UNLOCK | EVENT_DEATH);
    return !address || (size == sizeof(uint64_t) && system_is_readable(address, size));
}

/* A signal that is put off may cut an attempt short. */
static bool is_final(int64_t result)
{
    return result != 0 && result != -EINTR;
}

/* A descriptor leaves its sets when it is closed. */
static bool watches_outside(void)
{
    for (uint32_t i = 0; i < watched_count; i++)
        if (watched[i] && (watched[i] = descriptor_examine((int32_t)i).reach >= REACH_EITHER))
            return true;
    return false;
}

/* A descriptor of no type may be an epoll's, and then has the reach of those that it watches. */
static void note_reach(struct wait *wait, int32_t number)
{
    if (wait->events & EVENT_OUTSIDE)
        return;
    const struct descriptor descriptor = descriptor_examine(number);
    const bool typeless =
        descriptor.reach == REACH_INSIDE && !descriptor.socket && !descriptor.channel;
    if (descriptor.reach >= REACH_EITHER || (typeless && watches_outside()))
        wait->events |= EVENT_OUTSIDE;
}

void polling_poll(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    const bool timespec = wait->call->number == SYS_ppoll;
    const struct pollfd *const entries = (const struct pollfd *)argument[0];
    if (!set_mask(wait, timespec ? argument[3] : 0, argument[4]) ||
        (timespec && !wait_set_timeout(wait, argument[2], 1, false)))
        return;
    if (!timespec)
        set_milliseconds(wait, argument[2]);
    do {
        const int64_t result = SYSTEM_CALL(SYS_ppoll, entries, argument[1], &wait->patience);
        if (is_final(result)) {
            wait_answer(wait, result);
            break;
        }
        for (uint32_t i = 0; !wait->begun && i < (uint32_t)argument[1]; i++)
            if (entries[i].events & (POLLIN | POLLOUT | POLLPRI))
                note_reach(wait, entries[i].fd);
    } while (wait_again(wait));
    wait_store_time_left(wait, timespec ? argument[2] : 0, 1);
}

typedef uint64_t descriptor_sets[SETS][MOST_SELECTED / WORD_BITS];

/* The kernel writes its answer over the sets, so it gets copies. */
static int64_t try_select(struct wait *wait, descriptor_sets copies, uint32_t count, size_t size)
{
    for (size_t set = 0; set < SETS; set++) {
        memset(copies[set], 0, size);
        if (wait->arguments[1 + set])
            memcpy(copies[set], (const void *)wait->arguments[1 + set], size);
    }
    for (uint32_t i = 0; !wait->begun && i < count; i++)
        if ((copies[0][i / WORD_BITS] | copies[1][i / WORD_BITS]) >> i % WORD_BITS & 1)
            note_reach(wait, (int32_t)i);
    return SYSTEM_CALL(SYS_pselect6, count, copies[0], copies[1], copies[2], &wait->patience);
}

void polling_select(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    const bool timespec = wait->call->number == SYS_pselect6;
    const uint64_t *const mask = timespec ? (const uint64_t *)argument[5] : NULL;
    const uint32_t count = (uint32_t)argument[0];
    const size_t size = round_up(count, WORD_BITS) / 8;
    descriptor_sets copies;
    if (count > MOST_SELECTED || (mask && !system_is_readable(argument[5], 2 * sizeof *mask)) ||
        !set_mask(wait, mask ? mask[0] : 0, mask ? mask[1] : 0) ||
        !wait_set_timeout(wait, argument[4], timespec ? 1 : MICROSECOND, false))
        return;
    for (size_t set = 0; set < SETS; set++)
        if (argument[1 + set] && !system_is_readable(argument[1 + set], size))
            return;
    int64_t result = 0;
    while (!is_final(result = try_select(wait, copies, count, size)) && wait_again(wait))
        continue;
    if (is_final(result))
        wait_answer(wait, result);
    if (wait->call->answered && !wait->call->repeat && wait->call->result >= 0)
        for (size_t set = 0; set < SETS; set++)
            if (argument[1 + set])
                memcpy((void *)argument[1 + set], copies[set], size);
    wait_store_time_left(wait, argument[4], timespec ? 1 : MICROSECOND);
}

void polling_epoll(struct wait *wait)
{
    const uint64_t *const argument = wait->arguments;
    const uint64_t call = wait->call->number;
    if (!set_mask(wait, call == SYS_epoll_wait ? 0 : argument[4], argument[5]) ||
        (call == SYS_epoll_pwait2 && !wait_set_timeout(wait, argument[3], 1, false)))
        return;
    if (call != SYS_epoll_pwait2)
        set_milliseconds(wait, argument[3]);
    do {
        const int64_t patience = (wait->patience.tv_nsec + MILLISECOND - 1) / MILLISECOND;
        const int64_t result =
            SYSTEM_CALL(SYS_epoll_wait, argument[0], argument[1], argument[2], patience);
        if (is_final(result)) {
            wait_answer(wait, result);
            return;
        }
        if (wait->deadline > clock_elapsed() && watches_outside())
            wait->events |= EVENT_OUTSIDE;
    } while (wait_again(wait));
}

void polling_epoll_control(struct wait *wait)
{
    const uint32_t descriptor = (uint32_t)wait->arguments[2];
    if (descriptor < MOST_WATCHED) {
        watched[descriptor] = (int32_t)wait->arguments[1] != EPOLL_CTL_DEL;
        watched_count = descriptor < watched_count ? watched_count : descriptor + 1;
    }
    tasks_raise(EVENT_DATA, 0);
}

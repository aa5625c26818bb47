/* A thread's side of an event set. Events are pinned, never scaled: a stretch during which one was
 * without a counter is dropped. */
#include "shim/record/events/set.h"

#include "shim/common/system.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

/* The first page holds a mark that the kernel wipes in a forked child, where the events' pages are
 * gone and the descriptors count the parent. */
enum { MARK_PAGE, FIRST_MEMBER_PAGE };

_Static_assert((int)EVENT_SET_MAX_VALUES <= (int)TRACE_MAX_EVENTS, "a record holds every value");

uint32_t event_set_page_count(const struct event_set *set)
{
    return FIRST_MEMBER_PAGE + set->member_count + TOPDOWN_GROUP_PAGES;
}

static void *page_of(const struct event_reader *reader, uint32_t member)
{
    return reader->pages + (FIRST_MEMBER_PAGE + member) * perf_page_size();
}

static bool is_open_here(const struct event_reader *reader)
{
    return reader->open && *(const volatile uint8_t *)reader->pages;
}

static bool open_reader(struct event_reader *reader)
{
    if (system_failed(SYSTEM_CALL(SYS_mmap, reader->pages, perf_page_size(), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)))
        return false;
    SYSTEM_CALL(SYS_madvise, reader->pages, perf_page_size(), MADV_WIPEONFORK);
    *reader->pages = 1;
    reader->open = true;
    return true;
}

void event_reader_close(struct event_reader *reader, const struct event_set *set)
{
    if (!reader->open)
        return;
    for (uint32_t index = 0; index < set->member_count; index++)
        perf_descriptor_close(&reader->channels[index].descriptor);
    topdown_group_close(&reader->topdown);
    perf_unmap(reader->pages, event_set_page_count(set));
    memset(reader->channels, 0, sizeof reader->channels);
    reader->open = false;
}

static bool open_for_register(const struct perf_code *code, void *page)
{
    const int32_t descriptor = perf_open_mapped(code, PERF_NO_LEADER, page);
    if (descriptor < 0)
        return false;
    SYSTEM_CALL(SYS_close, descriptor);
    if (perf_page_is_readable(page))
        return true;
    perf_unmap(page, 1);
    return false;
}

static void reopen(struct event_channel *channel, const struct event_member *member, void *page)
{
    if (channel->mapped)
        perf_unmap(page, 1);
    perf_descriptor_close(&channel->descriptor);
    channel->mapped = member->access == EVENT_BY_REGISTER && open_for_register(&member->code, page);
    if (!channel->mapped && member->access != EVENT_BY_USAGE)
        perf_descriptor_open(&channel->descriptor, &member->code);
}

static bool read_usage(const struct perf_code *code, uint64_t *total)
{
    const struct event_spec event = {.type = code->type, .config = {code->config}};
    /* The times in a running thread's usage stand still between ticks. */
    if (event_is_time(&event)) {
        const int64_t time = system_clock(CLOCK_THREAD_CPUTIME_ID);
        *total = (uint64_t)time;
        return time >= 0;
    }
    struct rusage usage = {0};
    return SYSTEM_CALL(SYS_getrusage, RUSAGE_THREAD, &usage) == 0 &&
           event_from_usage(&event, &usage, total);
}

static bool read_channel(const struct event_channel *channel, const struct event_member *member,
                         const void *page, struct perf_reading *reading)
{
    if (channel->mapped)
        return perf_page_read(page, reading) && reading->on_hardware;
    if (member->access != EVENT_BY_USAGE)
        return perf_descriptor_read(&channel->descriptor, reading);
    *reading = (struct perf_reading){0};
    return read_usage(&member->code, &reading->total);
}

/* An event is opened at its first use, and again if the program closed its descriptor or it lost
 * its counter. Returns whether it did that. */
static bool start_channel(struct event_channel *channel, const struct event_member *member,
                          void *page)
{
    channel->started = read_channel(channel, member, page, &channel->start);
    if (LIKELY(channel->started) || !event_retry_is_due(&channel->failures))
        return false;
    reopen(channel, member, page);
    channel->started = read_channel(channel, member, page, &channel->start);
    if (channel->started)
        channel->failures = 0;
    return channel->started;
}

static bool start_channels(struct event_reader *reader, const struct event_set *set)
{
    bool opened_any = false;
    for (uint32_t index = 0; index < set->member_count; index++)
        opened_any |=
            start_channel(&reader->channels[index], &set->members[index], page_of(reader, index));
    return opened_any;
}

void event_reader_start(struct event_reader *reader, const struct event_set *set)
{
    if (UNLIKELY(!is_open_here(reader))) {
        event_reader_close(reader, set);
        if (!open_reader(reader))
            return;
    }
    const bool has_group = topdown_uses_metrics(set->topdown_method);
    if (has_group)
        topdown_group_prepare(&reader->topdown, &set->topdown_group,
                              page_of(reader, set->member_count));
    /* Opening one event must not count in those that were read before it. */
    if (start_channels(reader, set))
        start_channels(reader, set);
    if (has_group)
        topdown_group_start(&reader->topdown);
}

static void add_stretch(struct event_reader *reader, uint32_t column, bool known, uint64_t count)
{
    uint64_t *const values = reader->values + (size_t)TRACE_EVENT_STRIDE * column;
    values[TRACE_EVENT_COUNT] += known ? count : 0;
    values[TRACE_EVENT_DROPPED] += !known;
}

/* In the reverse order of starting, so that TopDown sees the least of this. */
uint32_t event_reader_stop(struct event_reader *reader, const struct event_set *set)
{
    const bool open = is_open_here(reader);
    uint64_t slots[TOPDOWN_MAX_EVENTS + 1] = {0};
    const bool has_slots = open && topdown_group_stop(&reader->topdown, &set->topdown_group, slots);
    for (uint32_t index = set->member_count; index--;) {
        const struct event_channel *const channel = &reader->channels[index];
        struct perf_reading end = {0};
        const bool known =
            open && channel->started &&
            read_channel(channel, &set->members[index], page_of(reader, index), &end) &&
            end.idle_time == channel->start.idle_time;
        add_stretch(reader, index, known, end.total - channel->start.total);
    }
    const uint32_t column_count = event_set_column_count(set);
    for (uint32_t column = set->member_count; column < column_count; column++)
        add_stretch(reader, column, has_slots, slots[column - set->member_count]);
    reader->values[TRACE_EVENT_STRETCHES]++;
    return 1 + TRACE_EVENT_STRIDE * column_count;
}

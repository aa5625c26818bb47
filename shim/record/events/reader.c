/* A thread's side of an event set. Events are pinned, never scaled: a stretch during which one was
 * without a counter is dropped. */
#include "shim/record/events/set.h"

#include "shim/common/system.h"

#include <string.h>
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
    if (perf_map_state_page(reader->pages) != 0)
        return false;
    *reader->pages = 1;
    reader->open = true;
    return true;
}

void event_reader_close(struct event_reader *reader, const struct event_set *set)
{
    if (!reader->open)
        return;
    for (uint32_t index = 0; index < set->member_count; index++)
        perf_descriptor_close(&reader->members[index].descriptor);
    topdown_group_close(&reader->topdown);
    perf_unmap(reader->pages, event_set_page_count(set));
    memset(reader->members, 0, sizeof reader->members);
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

static void reopen(struct member_state *state, const struct event_member *member, void *page)
{
    if (state->mapped)
        perf_unmap(page, 1);
    perf_descriptor_close(&state->descriptor);
    state->mapped = member->access == EVENT_BY_REGISTER && open_for_register(&member->code, page);
    if (!state->mapped && member->access != EVENT_BY_USAGE)
        perf_descriptor_open(&state->descriptor, &member->code);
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

static bool read_member(const struct member_state *state, const struct event_member *member,
                        const void *page, struct perf_reading *reading)
{
    if (state->mapped)
        return perf_page_read(page, PERF_OWNER, reading) && reading->on_hardware;
    if (member->access != EVENT_BY_USAGE)
        return perf_descriptor_read(&state->descriptor, reading);
    *reading = (struct perf_reading){0};
    return read_usage(&member->code, &reading->total);
}

/* An event is opened at its first use, and again if the program closed its descriptor or it lost
 * its counter. Returns whether it did that. */
static bool start_member(struct member_state *state, const struct event_member *member, void *page)
{
    state->started = read_member(state, member, page, &state->start);
    if (LIKELY(state->started) || !perf_retry_is_due(&state->failures))
        return false;
    reopen(state, member, page);
    state->started = read_member(state, member, page, &state->start);
    if (state->started)
        state->failures = 0;
    return state->started;
}

static bool start_members(struct event_reader *reader, const struct event_set *set)
{
    bool opened_any = false;
    for (uint32_t index = 0; index < set->member_count; index++)
        opened_any |=
            start_member(&reader->members[index], &set->members[index], page_of(reader, index));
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
    /* The work of opening an event is in the events before it, so all are read again. */
    if (start_members(reader, set))
        start_members(reader, set);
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
        const struct member_state *const state = &reader->members[index];
        struct perf_reading end = {0};
        const bool known = open && state->started &&
                           read_member(state, &set->members[index], page_of(reader, index), &end) &&
                           end.idle_time == state->start.idle_time;
        add_stretch(reader, index, known, end.total - state->start.total);
    }
    const uint32_t column_count = event_set_column_count(set);
    for (uint32_t column = set->member_count; column < column_count; column++)
        add_stretch(reader, column, has_slots, slots[column - set->member_count]);
    reader->values[TRACE_EVENT_STRETCHES]++;
    return 1 + TRACE_EVENT_STRIDE * column_count;
}

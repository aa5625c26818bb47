/* DETSHIM_EVENTS: further events, counted over each stretch from one of a thread's markers to its
 * next. The marker's own work lies between two stretches and is in neither. */
#ifndef SHIM_RECORD_EVENTS_SET_H
#define SHIM_RECORD_EVENTS_SET_H

#include "include/detshim_trace.h"
#include "shim/record/events/topdown_group.h"

enum {
    EVENT_SET_MAX_NAMED = 16,
    /* TopDown by ordinary events adds members, and by the metrics register it adds columns. */
    EVENT_SET_MAX_MEMBERS = EVENT_SET_MAX_NAMED + TOPDOWN_LEVEL_1_EVENTS,
    EVENT_SET_MAX_COLUMNS = EVENT_SET_MAX_NAMED + TOPDOWN_MAX_EVENTS + 1,
    EVENT_SET_MAX_VALUES = 1 + TRACE_EVENT_STRIDE * EVENT_SET_MAX_COLUMNS,
};

enum event_access {
    EVENT_BY_REGISTER, /* or by descriptor, on a thread that cannot have that */
    EVENT_BY_DESCRIPTOR,
    EVENT_BY_USAGE, /* getrusage or the thread's clock, where perf events are not permitted */
};

struct event_member {
    struct perf_code code;
    uint32_t access; /* enum event_access */
    char name[EVENT_NAME_SIZE];
};

/* What was settled when the image started. */
struct event_set {
    uint32_t named_count; /* the members that the user named come first */
    uint32_t member_count;
    uint32_t topdown_method; /* enum topdown_method */
    struct topdown_group_choice topdown_group;
    struct event_member members[EVENT_SET_MAX_MEMBERS];
};

/* Parses the setting and tries each event on this thread. False, with the cause and the remedy in
 * `message`, if it is invalid or an event cannot be had. Otherwise a message is a warning. */
bool event_set_choose(const char *setting, event_finder *libpfm, struct event_set *set,
                      struct text *message);

/* One for each member, then with the metrics register one for each of the method's events, and
 * topdown_uncertainty. */
uint32_t event_set_column_count(const struct event_set *set);
const char *event_set_column_name(const struct event_set *set, uint32_t column);

struct member_state {
    bool mapped;
    bool started; /* `start` is good */
    uint32_t failures;
    struct perf_descriptor descriptor;
    struct perf_reading start;
};

/* One thread's events. Starts as zeros but for `pages`: event_set_page_count pages of address
 * space to map over. The events are opened by the first event_reader_start. */
struct event_reader {
    uint8_t *pages;
    bool open;
    struct member_state members[EVENT_SET_MAX_MEMBERS];
    struct topdown_group topdown;
    uint64_t values[EVENT_SET_MAX_VALUES]; /* by enum trace_event_value */
};

uint32_t event_set_page_count(const struct event_set *set);

/* Starts a stretch, on the reader's own thread. */
void event_reader_start(struct event_reader *reader, const struct event_set *set);

/* Ends it, adds it to `values` and returns how many of those there are. It is dropped for an event
 * that was without a counter for a while, or that a context switch spoilt. */
uint32_t event_reader_stop(struct event_reader *reader, const struct event_set *set);

/* From any thread, or a forked child, once the owner will not use it. It may be started again. */
void event_reader_close(struct event_reader *reader, const struct event_set *set);

#endif

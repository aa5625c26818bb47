/* The one parser of event names, behind `detshim stat`, `detshim events`, DETSHIM_COUNTER and
 * DETSHIM_EVENTS. docs/events.md lists the spellings. */
#ifndef SHIM_EVENT_EVENT_H
#define SHIM_EVENT_EVENT_H

#include "shim/common/text.h"
#include "shim/pmu/perf.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

enum { EVENT_NAME_SIZE = 96, EVENT_CONFIG_WORDS = 3 };

enum event_vendor {
    EVENT_VENDOR_HOST = 0,
    EVENT_VENDOR_INTEL,
    EVENT_VENDOR_AMD,
    EVENT_VENDOR_ARM,
};

enum event_flag {
    EVENT_EXCLUDE_USER = 1 << 0,
    EVENT_EXCLUDE_KERNEL = 1 << 1,
    EVENT_EXCLUDE_HYPERVISOR = 1 << 2,
    EVENT_EXCLUDE_HOST = 1 << 3,
    EVENT_EXCLUDE_GUEST = 1 << 4,
    EVENT_EXCLUDE_IDLE = 1 << 5,
    EVENT_PINNED = 1 << 6,
    EVENT_LEVELS_GIVEN = 1 << 7, /* :u, :k or :h was written, so the levels must not be changed */
    EVENT_ON_CORE = 1 << 8,      /* it takes one of the CPU's own counters */
};

/* Plain data: it may be copied to another process. */
struct event_spec {
    char name[EVENT_NAME_SIZE];          /* as it was written, cut if need be */
    uint64_t config[EVENT_CONFIG_WORDS]; /* config, config1 and config2 of perf_event_attr */
    uint32_t type;                       /* of perf_event_attr */
    uint32_t flags;                      /* enum event_flag */
    uint32_t group;  /* the same for the events in one pair of braces, from 1; else 0 */
    uint32_t vendor; /* enum event_vendor: whose register layout `config` has, if that is known */
};

enum event_lookup {
    EVENT_FOUND,
    EVENT_UNKNOWN, /* the name is not of this kind; the message is untouched */
    EVENT_INVALID, /* it is of this kind and wrong; the message says how */
};

/* Where names are looked up. All zeros stands for this machine. */
struct event_context {
    char *const *environment; /* for the LIBPFM_ variables; may be NULL */
    enum event_vendor vendor; /* encode for that vendor, whatever this machine is */
    const char *devices;      /* in place of /sys/bus/event_source/devices */
    /* Looks a name up in libpfm4. If NULL, the `detshim` command is run to do it. */
    enum event_lookup (*library)(struct span name, struct event_spec *event, struct text *message);
};

/* A comma-separated list that is being read. Set `context` and `rest`, and zero the others. */
struct event_list {
    const struct event_context *context;
    struct span rest;
    struct span group_rest; /* what is left between the open braces */
    struct span group_modifiers;
    uint32_t group_count;
};

/* Takes the next item off a list without looking it up. False at the end, and on unbalanced
 * braces or slashes, which leave a message. */
bool event_list_next(struct event_list *list, struct span *item, struct text *message);

/* Encodes the item that event_list_next has just returned. */
bool event_list_encode(const struct event_list *list, struct span item, struct event_spec *event,
                       struct text *message);

/* Exactly one event. False, with the bad part and the remedy in `message`, on anything else. */
bool event_parse(const struct event_context *context, struct span text, struct event_spec *event,
                 struct text *message);

/* Zeroes the attributes, then sets size, type, the configs and the exclude bits. */
void event_to_attributes(const struct event_spec *event, struct perf_event_attr *attributes);

/* Without config2. */
struct perf_code event_to_code(const struct event_spec *event);

/* Whether it happens only in the kernel, so that counting user mode alone would always give 0. */
bool event_needs_kernel(const struct event_spec *event);

/* Whether it counts nanoseconds. */
bool event_is_time(const struct event_spec *event);

/* Whether it would open and yet not count what it says, as `context-switches:u` or another
 * vendor's event would. If so, says why. */
bool event_is_futile(const struct event_spec *event, struct text *message);

static inline uint64_t event_nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

/* The event's value in resource usage, which needs no permission. False if that lacks the event.
 * Page faults then include those that the kernel takes on the program's behalf. */
bool event_from_usage(const struct event_spec *event, const struct rusage *usage, uint64_t *value);

/* After the kernel refused an event with `error`: restricts it to user mode and returns true, if
 * that may help, was not ruled out by a modifier, and leaves something to count. */
bool event_retreat_to_user_mode(struct event_spec *event, int64_t error);

/* Why perf_event_open gave `error` for this event, and the remedy. */
void event_explain_refusal(const struct event_spec *event, int64_t error, struct text *message);

/* Counts a failure to read an event, and says whether to open it afresh: at once, and then ever
 * more rarely, so that an event that cannot be had costs little. */
static inline bool event_retry_is_due(uint32_t *failures)
{
    ++*failures;
    return (*failures & (*failures - 1)) == 0;
}

#endif

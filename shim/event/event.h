/* The one parser of event names, behind `detshim stat`, `detshim events`, DETSHIM_COUNTER and
 * DETSHIM_EVENTS. docs/events.md lists the spellings. It is freestanding, so the library takes
 * every name but libpfm4's without the command. */
#ifndef SHIM_EVENT_EVENT_H
#define SHIM_EVENT_EVENT_H

#include "shim/pmu/cores.h"

#include <sys/resource.h>

enum { EVENT_NAME_SIZE = 96, EVENT_REASON_SIZE = 384, EVENT_CONFIG_WORDS = 3 };

enum event_vendor {
    EVENT_VENDOR_HOST = 0,
    EVENT_VENDOR_INTEL,
    EVENT_VENDOR_AMD,
    EVENT_VENDOR_ARM,
};

/* These continue enum perf_exclusion. */
enum event_flag {
    EVENT_PINNED = 1 << 6,
    EVENT_LEVELS_GIVEN = 1 << 7, /* :u, :k or :h was written, so the levels must not be changed */
    EVENT_ON_CORE = 1 << 8,      /* it takes one of the CPU's own counters */
    EVENT_SIDES_GIVEN = 1 << 9,  /* :H or :G was written */
    EVENT_USER_ONLY = PERF_USER_ONLY | EVENT_LEVELS_GIVEN,
};

/* Plain data: it may be copied to another process. */
struct event_spec {
    char name[EVENT_NAME_SIZE];          /* as it was written, cut if need be */
    uint64_t config[EVENT_CONFIG_WORDS]; /* config, config1 and config2 of perf_event_attr */
    uint32_t type;                       /* of perf_event_attr */
    uint32_t flags;                      /* enum perf_exclusion and enum event_flag */
    uint32_t group;  /* the same for the events in one pair of braces, from 1; else 0 */
    uint32_t vendor; /* enum event_vendor: whose register layout `config` has, if that is known */
};

enum event_lookup {
    EVENT_FOUND,
    EVENT_UNKNOWN, /* the name is not of this kind; the message is untouched */
    EVENT_INVALID, /* it is of this kind and wrong; the message says how */
};

/* Looks a name up in libpfm4. With EVENT_UNKNOWN, it may put a similar name into `event->name`. */
typedef enum event_lookup event_finder(struct span name, struct event_spec *event,
                                       struct text *reason);

/* An event_finder's results, as `detshim events --answer` writes them for the shim. */
enum { EVENT_ANSWER_VERSION = 0x31455344 /* "DSE1" */ };
struct event_answer {
    uint32_t version;
    uint32_t lookup; /* enum event_lookup */
    struct event_spec event;
    char reason[EVENT_REASON_SIZE];
};
_Static_assert(sizeof(struct event_answer) == 528, "another layout needs another version");

/* Where names are looked up. All zeros stands for this machine, without libpfm4. */
struct event_context {
    enum event_vendor vendor; /* encode for that vendor, and ignore this machine's cores */
    const char *devices;      /* in place of PERF_DEVICES */
    event_finder *libpfm;
};

static inline size_t event_find_cores(const struct event_context *context,
                                      struct pmu_device cores[PMU_MAX_CORE_TYPES])
{
    return context->vendor == EVENT_VENDOR_HOST ? pmu_find_cores(context->devices, cores) : 0;
}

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

/* Says that `part` is a bad event, and returns false. */
bool event_refuse(struct span part, const char *problem, struct text *message);

/* Encodes the item that event_list_next has just returned. */
bool event_list_encode(const struct event_list *list, struct span item, struct event_spec *event,
                       struct text *message);

/* Exactly one event. False, with the bad part and the remedy in `message`, on anything else. */
bool event_parse(const struct event_context *context, struct span text, struct event_spec *event,
                 struct text *message);

/* Without config2. The CPU's own events leave guests out unless a modifier says otherwise. */
static inline struct perf_code event_to_code(const struct event_spec *event)
{
    const bool host_only = (event->flags & (EVENT_ON_CORE | EVENT_SIDES_GIVEN)) == EVENT_ON_CORE;
    return (struct perf_code){event->config[0], event->config[1], event->type,
                              (event->flags & (EVENT_PINNED - 1)) |
                                  (host_only ? PERF_EXCLUDE_GUEST : 0)};
}

static inline bool event_is_time(const struct event_spec *event)
{
    return perf_is_clock(event->type, event->config[0]);
}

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
bool event_fall_back_to_user_mode(struct event_spec *event, int64_t error);

/* Why perf_event_open gave `error` for this event, and the remedy. */
void event_explain_refusal(const struct event_spec *event, int64_t error, struct text *message);

enum event_trial { EVENT_REFUSED, EVENT_OPENS, EVENT_OPENS_IN_USER_MODE };

/* Tries the event on the calling thread and that type of core. Like perf, it falls back to user
 * mode where the kernel's share is forbidden. Sets `code`, and explains a refusal. */
enum event_trial event_try(struct event_spec event, const struct core_type *core,
                           struct perf_code *code, struct text *reason);

#endif

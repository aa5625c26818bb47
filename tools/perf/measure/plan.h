/* Which events `stat` counts, and which of them must be on the counters together. */
#ifndef TOOLS_PERF_MEASURE_PLAN_H
#define TOOLS_PERF_MEASURE_PLAN_H

#include "shim/event/topdown.h"

enum { PLAN_REASON_SIZE = 160, PLAN_MAX_EVENTS = 512 };

enum count_source {
    SOURCE_NONE, /* not supported, or not yet opened */
    SOURCE_PERF,
    SOURCE_USAGE,      /* the kernel's resource usage, where perf events are not permitted */
    SOURCE_TRANSLATOR, /* instructions:soft */
    SOURCE_TIMER,
};

/* What perf lists among events, though it takes them from the clock and from resource usage. */
enum timer { TIMER_NONE, TIMER_ELAPSED, TIMER_USER, TIMER_SYSTEM };

struct planned_event {
    struct event_spec event;
    uint32_t group;
    bool is_companion; /* not shown: `instructions`, as the denominator for its group */
    bool wants_translator;
    enum timer timer;

    /* Set by opening. */
    enum count_source source;
    uint32_t opened_group; /* a group that the CPU cannot hold is opened as several */
    bool user_mode_only;   /* the kernel's share was wanted too, but is not permitted */
    bool one_core_type;    /* of a hybrid CPU's several */
    char reason[PLAN_REASON_SIZE];
};

struct count_plan {
    struct planned_event *events;
    size_t event_count;
    uint32_t group_count;

    bool wants_topdown;
    enum topdown_method topdown_method;
    size_t first_topdown_event;
    char topdown_reason[PLAN_REASON_SIZE]; /* why there is no method */
};

/* Returns the new event, which is in a group of its own. */
struct planned_event *plan_add_event(struct count_plan *plan, const struct event_spec *event);

/* A list as the user writes it, in which `topdown`, `instructions:soft` and timers may appear. */
bool plan_add_list(struct count_plan *plan, const struct event_context *context, const char *list,
                   struct text *message);
void plan_add_defaults(struct count_plan *plan);
void plan_add_topdown(struct count_plan *plan, const struct event_context *context,
                      const struct cpu_identity *cpu);

bool plan_is_topdown_event(const struct count_plan *plan, size_t index);
/* Whether it is shown, and known while the program runs. */
bool plan_is_in_series(const struct count_plan *plan, size_t index);
void plan_free(struct count_plan *plan);

#endif

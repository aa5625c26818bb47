/* A plan's perf events on another process. The kernel follows its threads and children, takes
 * turns among the groups when they do not all fit, and keeps 64-bit totals. */
#ifndef TOOLS_PERF_MEASURE_COUNTING_H
#define TOOLS_PERF_MEASURE_COUNTING_H

#include "tools/perf/measure/plan.h"
#include "tools/perf/measure/reading.h"

#include <sys/types.h>

struct opened_member {
    size_t event_index;
    int32_t descriptor;
    struct reading reading; /* the latest */
};

struct opened_group {
    struct opened_member *members; /* the leader first */
    size_t member_count;
};

struct counting {
    struct count_plan *plan;
    pid_t process;
    struct opened_group *groups;
    size_t group_count;
};

/* Counting starts when the process next calls exec. Each event of the plan gets SOURCE_PERF or a
 * reason, except timers and those that want the translator. */
struct counting counting_open(struct count_plan *plan, pid_t process);

/* The totals so far, an entry for each event of the plan. */
void counting_read(struct counting *counting, struct reading *readings);

void counting_close(struct counting *counting);

/* Whether this process may count the event on itself, in user mode at least. If not, says why. */
bool counting_is_possible(const struct event_spec *event, struct text *reason);

#endif

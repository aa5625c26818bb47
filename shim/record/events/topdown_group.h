/* Intel's slots counter and metrics register on the calling thread, from Ice Lake on. */
#ifndef SHIM_RECORD_EVENTS_TOPDOWN_GROUP_H
#define SHIM_RECORD_EVENTS_TOPDOWN_GROUP_H

#include "shim/event/topdown.h"

enum { TOPDOWN_GROUP_PAGES = 2 };

struct topdown_group_choice {
    uint32_t type; /* of the PMU */
    uint32_t event_count;
    bool may_use_registers;
};

/* As the kernel answers a read of the group. */
struct topdown_totals {
    uint64_t event_count;
    uint64_t time_enabled;
    uint64_t time_running;
    uint64_t slots[TOPDOWN_MAX_EVENTS];
};

/* All zeros means closed. A group is read either by rdpmc or by system call and never by both,
 * since the system call zeroes the registers. */
struct topdown_group {
    struct perf_descriptor descriptors[TOPDOWN_MAX_EVENTS];
    uint8_t *pages; /* NULL unless it is read by rdpmc */
    uint32_t failures;
    bool started;
    struct topdown_sample start;
    uint32_t start_sequence;
    struct topdown_totals start_totals;
};

/* Tries the plan's group. False, with the reason in `message`, if it cannot be had. */
bool topdown_group_choose(const struct topdown_plan *plan, bool may_use_registers,
                          struct topdown_group_choice *choice, struct text *message);

/* The slow part of starting a stretch: opens the group if need be, over TOPDOWN_GROUP_PAGES pages
 * of address space, and resets the registers when that is due. */
void topdown_group_prepare(struct topdown_group *group, const struct topdown_group_choice *choice,
                           uint8_t *pages);
void topdown_group_start(struct topdown_group *group);

/* Gives the stretch's slots for each event, in two's complement, and then their uncertainty. False
 * if the stretch is spoilt. */
bool topdown_group_stop(struct topdown_group *group, const struct topdown_group_choice *choice,
                        uint64_t *counts);

void topdown_group_close(struct topdown_group *group);

#endif

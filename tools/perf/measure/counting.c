#include "tools/perf/measure/counting.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { ANY_CPU = -1, READ_ATTEMPTS = 1000 };

/* The reply to a read of a group. */
enum { REPLY_MEMBER_COUNT, REPLY_ENABLED, REPLY_RUNNING, REPLY_FIRST_COUNT };

/* Whether a hybrid CPU's kernel must be told on which type of core to count it. */
static bool is_generic(const struct event_spec *event)
{
    return perf_is_generic(event->type) && !(event->config[0] >> PERF_CORE_TYPE_SHIFT);
}

/* `core_type` is 0 unless the CPU is a hybrid. May restrict the event to user mode. */
static int64_t open_event(struct event_spec *event, pid_t process, int32_t leader,
                          uint32_t core_type)
{
    int64_t result;
    do {
        const struct perf_code code = event_to_code(event);
        struct perf_event_attr attributes = perf_attributes(&code);
        attributes.config2 = event->config[2];
        if (is_generic(event))
            attributes.config |= (uint64_t)core_type << PERF_CORE_TYPE_SHIFT;
        attributes.inherit = true;
        attributes.disabled = attributes.enable_on_exec = leader == PERF_NO_LEADER;
        attributes.pinned = leader == PERF_NO_LEADER && event->flags & EVENT_PINNED;
        attributes.read_format |= PERF_FORMAT_GROUP;
        result = SYSTEM_CALL(SYS_perf_event_open, &attributes, process, ANY_CPU, leader,
                             PERF_FLAG_FD_CLOEXEC);
    } while (result < 0 && event_fall_back_to_user_mode(event, result));
    return result;
}

bool counting_is_possible(const struct event_spec *event, struct text *reason)
{
    struct event_spec tried = *event;
    const int64_t result = open_event(&tried, 0, PERF_NO_LEADER, 0);
    if (result < 0)
        event_explain_refusal(&tried, result, reason);
    else
        close((int32_t)result);
    return result >= 0;
}

static void add_member(struct counting *counting, size_t index, int64_t descriptor)
{
    struct opened_group *const group = &counting->groups[counting->group_count - 1];
    APPEND(group->members, group->member_count,
           (struct opened_member){.event_index = index, .descriptor = (int32_t)descriptor});
    struct planned_event *const planned = &counting->plan->events[index];
    if (planned->source == SOURCE_PERF) {
        planned->one_core_type = false;
        return;
    }
    planned->source = SOURCE_PERF;
    planned->opened_group = (uint32_t)counting->group_count;
}

/* Adds an event to the newest group, which `leader` leads, or else starts another. Returns the
 * leader for the next event. */
static int32_t open_member(struct counting *counting, size_t index, int32_t leader,
                           uint32_t core_type)
{
    struct planned_event *const planned = &counting->plan->events[index];
    struct text reason = text_in(planned->reason, sizeof planned->reason);
    if (event_is_futile(&planned->event, &reason) ||
        (planned->is_companion && leader == PERF_NO_LEADER))
        return leader;
    const uint32_t flags_wanted = planned->event.flags;
    int64_t result = open_event(&planned->event, counting->process, leader, core_type);
    const bool may_split = !planned->is_companion && !plan_is_topdown_event(counting->plan, index);
    if ((result == -EINVAL || result == -ENOSPC) && leader != PERF_NO_LEADER && may_split) {
        result = open_event(&planned->event, counting->process, PERF_NO_LEADER, core_type);
        leader = result < 0 ? leader : PERF_NO_LEADER;
    }
    if (result < 0) {
        event_explain_refusal(&planned->event, result, &reason);
        planned->event.flags = flags_wanted;
        return leader;
    }
    planned->user_mode_only |= planned->event.flags != flags_wanted;
    planned->one_core_type = core_type && planned->event.flags & EVENT_ON_CORE;
    if (leader == PERF_NO_LEADER)
        APPEND(counting->groups, counting->group_count, (struct opened_group){0});
    add_member(counting, index, result);
    return leader == PERF_NO_LEADER ? (int32_t)result : leader;
}

static void open_group(struct counting *counting, uint32_t group, uint32_t core_type)
{
    int32_t leader = PERF_NO_LEADER;
    for (size_t index = 0; index < counting->plan->event_count; index++) {
        const struct planned_event *const planned = &counting->plan->events[index];
        if (planned->group == group && !planned->wants_translator && !planned->timer)
            leader = open_member(counting, index, leader, core_type);
    }
}

/* On a hybrid CPU, generic events are opened once for each type of core, and their counts added.
 * Any other event of the cores ties its group to its own type. */
static void open_group_on_cores(struct counting *counting, uint32_t group,
                                const struct pmu_device *cores, size_t core_count)
{
    bool has_generic = false;
    uint32_t tied_to = 0;
    for (size_t index = 0; core_count > 1 && index < counting->plan->event_count; index++) {
        const struct event_spec *const event = &counting->plan->events[index].event;
        if (counting->plan->events[index].group != group || !(event->flags & EVENT_ON_CORE))
            continue;
        if (is_generic(event))
            has_generic = true;
        else if (perf_is_generic(event->type))
            tied_to = (uint32_t)(event->config[0] >> PERF_CORE_TYPE_SHIFT);
        else
            tied_to = event->type;
    }
    if (tied_to || !has_generic) {
        open_group(counting, group, tied_to);
        return;
    }
    const size_t opened_before = counting->group_count;
    for (size_t core = 0; core < core_count; core++)
        open_group(counting, group, cores[core].type);
    /* Kernels for arm64 before 6.6 cannot be told the type, and choose one themselves. */
    if (counting->group_count == opened_before)
        open_group(counting, group, 0);
}

struct counting counting_open(struct count_plan *plan, pid_t process)
{
    struct counting counting = {.plan = plan, .process = process};
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    const size_t core_count = pmu_find_cores(NULL, cores);
    for (uint32_t group = 1; group <= plan->group_count; group++)
        open_group_on_cores(&counting, group, cores, core_count);
    return counting;
}

/* A read fails with ECHILD while a thread is starting or ending. A pinned group that found no room
 * gives nothing at all. Either way, the last reading stays. */
static void read_group(struct opened_group *group)
{
    uint64_t reply[REPLY_FIRST_COUNT + PLAN_MAX_EVENTS];
    const size_t size = (REPLY_FIRST_COUNT + group->member_count) * sizeof *reply;
    ssize_t got = 0;
    for (uint32_t attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        got = read(group->members[0].descriptor, reply, size);
        if (got >= 0 || (errno != ECHILD && errno != EINTR))
            break;
        sched_yield();
    }
    for (size_t member = 0; got == (ssize_t)size && member < group->member_count; member++)
        group->members[member].reading = (struct reading){
            reply[REPLY_FIRST_COUNT + member], reply[REPLY_ENABLED], reply[REPLY_RUNNING]};
}

void counting_read(struct counting *counting, struct reading *readings)
{
    memset(readings, 0, counting->plan->event_count * sizeof *readings);
    for (size_t index = 0; index < counting->group_count; index++) {
        struct opened_group *const group = &counting->groups[index];
        read_group(group);
        for (size_t member = 0; member < group->member_count; member++) {
            const struct reading part = group->members[member].reading;
            struct reading *const sum = &readings[group->members[member].event_index];
            sum->count += part.count;
            sum->running += part.running;
            sum->enabled = MAX(sum->enabled, part.enabled);
        }
    }
}

void counting_close(struct counting *counting)
{
    for (size_t index = 0; index < counting->group_count; index++) {
        for (size_t member = 0; member < counting->groups[index].member_count; member++)
            close(counting->groups[index].members[member].descriptor);
        free(counting->groups[index].members);
    }
    free(counting->groups);
}

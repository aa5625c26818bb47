#include "shim/record/events/topdown_group.h"

#include "shim/common/system.h"

#include <sys/ioctl.h>

/* The metrics are 8-bit shares of all slots since the last reset, so every slot before a stretch
 * adds to its rounding error. This many take about 50 microseconds, which dwarfs a reset. */
static const uint64_t slots_between_resets = 1 << 20;

static int32_t open_event(const struct topdown_group_choice *choice, uint32_t index, int32_t leader)
{
    struct perf_event_attr attributes = perf_attributes(
        &(struct perf_code){topdown_metrics_events[index].config, 0, choice->type, PERF_OWN_CODE});
    attributes.read_format |= PERF_FORMAT_GROUP;
    attributes.pinned = leader == PERF_NO_LEADER;
    return (int32_t)SYSTEM_CALL(SYS_perf_event_open, &attributes, 0, -1, leader,
                                PERF_FLAG_FD_CLOEXEC);
}

/* Opens the events from `first` up to `end`. Returns 0 or -errno. */
static int32_t open_events(struct topdown_group *group, const struct topdown_group_choice *choice,
                           uint32_t first, uint32_t end)
{
    int32_t error = 0;
    for (uint32_t index = first; index < end && !error; index++) {
        const int32_t leader = index ? group->descriptors[TOPDOWN_SLOTS].number : PERF_NO_LEADER;
        error =
            perf_descriptor_adopt(&group->descriptors[index], open_event(choice, index, leader));
    }
    return error;
}

void topdown_group_close(struct topdown_group *group)
{
    for (uint32_t index = TOPDOWN_MAX_EVENTS; index--;)
        perf_descriptor_close(&group->descriptors[index]);
    if (group->pages)
        perf_unmap(group->pages, TOPDOWN_GROUP_PAGES);
    *group = (struct topdown_group){.failures = group->failures};
}

/* Returns how many events answered. */
static uint64_t read_totals(const struct topdown_group *group, struct topdown_totals *totals)
{
    const struct perf_descriptor *const leader = &group->descriptors[TOPDOWN_SLOTS];
    *totals = (struct topdown_totals){0};
    if (perf_descriptor_is_ours(leader))
        SYSTEM_CALL(SYS_read, leader->number, totals, sizeof *totals);
    return totals->event_count;
}

bool topdown_group_choose(const struct topdown_plan *plan, bool may_use_registers,
                          struct topdown_group_choice *choice, struct text *message)
{
    *choice = (struct topdown_group_choice){plan->events[TOPDOWN_SLOTS].type, plan->event_count,
                                            may_use_registers};
    struct topdown_group trial = {0};
    const int32_t error = open_events(&trial, choice, 0, choice->event_count);
    const bool fits = !error && read_totals(&trial, &(struct topdown_totals){0}) != 0;
    topdown_group_close(&trial);
    if (error)
        event_explain_refusal(&plan->events[TOPDOWN_SLOTS], error, message);
    else if (!fits)
        text_append(message, TOPDOWN_DOES_NOT_FIT);
    return fits;
}

static const volatile struct perf_event_mmap_page *page_at(const uint8_t *pages, uint32_t index)
{
    return (const void *)(pages + index * perf_page_size());
}

static bool map_pages(const struct topdown_group *group, uint8_t *pages)
{
    for (uint32_t index = 0; index < TOPDOWN_GROUP_PAGES; index++) {
        if (perf_map(group->descriptors[index].number, pages + index * perf_page_size()) != 0 ||
            !perf_page_is_readable(page_at(pages, index))) {
            perf_unmap(pages, TOPDOWN_GROUP_PAGES);
            return false;
        }
    }
    return true;
}

static bool reset(const struct topdown_group *group)
{
    const struct perf_descriptor *const leader = &group->descriptors[TOPDOWN_SLOTS];
    return perf_descriptor_is_ours(leader) &&
           SYSTEM_CALL(SYS_ioctl, leader->number, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP) == 0;
}

/* Any one metric event gives rdpmc the whole register. A system call needs them all. The slots have
 * been counting alone meanwhile, so the two registers agree only after a reset. */
static void reopen(struct topdown_group *group, const struct topdown_group_choice *choice,
                   uint8_t *pages)
{
    topdown_group_close(group);
    if (open_events(group, choice, 0, TOPDOWN_GROUP_PAGES) != 0)
        return;
    if (choice->may_use_registers && map_pages(group, pages))
        group->pages = pages;
    else
        open_events(group, choice, TOPDOWN_GROUP_PAGES, choice->event_count);
    reset(group);
}

static bool read_registers(const struct topdown_group *group, struct topdown_sample *sample,
                           uint32_t *sequence)
{
    struct perf_reading slots;
    struct perf_reading metrics;
    const volatile struct perf_event_mmap_page *const leader = page_at(group->pages, TOPDOWN_SLOTS);
    if (!perf_page_read(leader, PERF_OWNER, &slots) ||
        !perf_page_read(page_at(group->pages, TOPDOWN_RETIRING_SLOTS), PERF_OWNER, &metrics))
        return false;
    *sample = (struct topdown_sample){slots.raw, metrics.raw};
    *sequence = slots.sequence;
    return slots.on_hardware && metrics.on_hardware && leader->lock == slots.sequence;
}

static bool reset_if_due(const struct topdown_group *group)
{
    struct perf_reading slots;
    if (!perf_page_read(page_at(group->pages, TOPDOWN_SLOTS), PERF_OWNER, &slots) ||
        !slots.on_hardware)
        return false;
    return slots.raw < slots_between_resets || reset(group);
}

void topdown_group_prepare(struct topdown_group *group, const struct topdown_group_choice *choice,
                           uint8_t *pages)
{
    /* Without rdpmc, the read that ended the last stretch has shown whether the group works. */
    if (group->pages ? reset_if_due(group) : group->started)
        group->failures = 0;
    else if (perf_retry_is_due(&group->failures))
        reopen(group, choice, pages);
}

void topdown_group_start(struct topdown_group *group)
{
    group->started = group->pages ? read_registers(group, &group->start, &group->start_sequence)
                                  : read_totals(group, &group->start_totals) != 0;
}

/* The kernel may zero the registers at a context switch, which shows in the page's sequence. */
static bool stop_by_registers(const struct topdown_group *group, uint32_t event_count,
                              uint64_t *counts)
{
    struct topdown_sample end;
    uint32_t sequence = 0;
    if (!read_registers(group, &end, &sequence) || sequence != group->start_sequence ||
        end.slots < group->start.slots)
        return false;
    int64_t slots[TOPDOWN_MAX_EVENTS];
    topdown_slots_between(group->start, end, slots);
    for (uint32_t index = 0; index < event_count; index++)
        counts[index] = (uint64_t)slots[index];
    counts[event_count] = topdown_uncertainty(group->start, end);
    return true;
}

/* Here the kernel adds up across context switches. */
static bool stop_by_system_call(struct topdown_group *group, uint32_t event_count, uint64_t *counts)
{
    const struct topdown_totals *const start = &group->start_totals;
    struct topdown_totals end;
    group->started = read_totals(group, &end) == event_count;
    if (!group->started ||
        end.time_enabled - end.time_running != start->time_enabled - start->time_running)
        return false;
    for (uint32_t index = 0; index < event_count; index++)
        counts[index] = end.slots[index] - start->slots[index];
    counts[event_count] = topdown_uncertainty((struct topdown_sample){0},
                                              (struct topdown_sample){.slots = counts[0]});
    return true;
}

bool topdown_group_stop(struct topdown_group *group, const struct topdown_group_choice *choice,
                        uint64_t *counts)
{
    return group->started &&
           (group->pages ? stop_by_registers(group, choice->event_count, counts)
                         : stop_by_system_call(group, choice->event_count, counts));
}

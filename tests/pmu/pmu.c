/* Events, their registers and their pages, kept as Linux keeps them: a register starts below zero
 * and counts up, and the page gives its number and the offset that turns it into the count. */
#include "tests/pmu/model.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIXED_REGISTERS = 4,
    /* The kernel answers an overflow some instructions late; until then the register is positive.
     */
    LONGEST_SKID = 200,
    READ_SKID = 3,
    NEAR_CARRY = 4000,
};

struct model_event *events;

uint64_t pmu_count(const struct model_event *event)
{
    return options.dead ? 0 : event->source->count(event);
}

static void publish(const struct model_event *event)
{
    struct perf_event_mmap_page *const page = event->page;
    __atomic_fetch_add(&page->lock, 1, __ATOMIC_SEQ_CST);
    page->cap_bit0_is_deprecated = 1;
    page->cap_user_rdpmc = !options.rdpmc_off;
    page->pmc_width = (uint16_t)options.width;
    page->index = event->on_hardware && !options.rdpmc_off ? event->selector + 1 : 0;
    page->offset = (int64_t)(page->index != 0 ? event->bias : pmu_count(event));
    page->time_enabled = event->time_enabled;
    page->time_running = event->time_running;
    __atomic_fetch_add(&page->lock, 1, __ATOMIC_SEQ_CST);
}

/* Where switches are injected, the register starts just short of a carry into its high half. */
static void load_register(struct model_event *event)
{
    uint64_t left = (UINT64_C(1) << (options.width - 1)) - 1;
    if (options.wraps != 0)
        left = 1 + random_below(2 * options.wraps);
    else if (options.switches != 0 && options.width > 34)
        left = (UINT64_C(1) << 33) + random_below(NEAR_CARRY);
    event->at_load = event->activity;
    event->bias = pmu_count(event) + left;
    event->reload_due = event->bias + random_below(LONGEST_SKID);
}

static struct model_event *event_in(const struct model_thread *thread, uint32_t selector)
{
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id && event->on_hardware && event->selector == selector)
            return event;
    return NULL;
}

static bool find_free_register(const struct model_thread *thread, struct model_event *event)
{
    if (event->source->selector != ANY_REGISTER) {
        event->selector = (uint32_t)event->source->selector;
        return !options.slots_held;
    }
    const bool may_be_fixed = strcmp(options.vendor, "GenuineIntel") == 0 &&
                              event->attributes.type == PERF_TYPE_HARDWARE &&
                              (uint32_t)event->attributes.config == PERF_COUNT_HW_INSTRUCTIONS;
    if (may_be_fixed && !event_in(thread, FIXED_REGISTER) &&
        (options.switches == 0 || random_below(2))) {
        event->selector = FIXED_REGISTER;
        return true;
    }
    const uint32_t first = options.switches ? (uint32_t)random_below(GENERAL_REGISTERS) : 0;
    for (uint32_t tried = 0; tried < GENERAL_REGISTERS; tried++) {
        const uint32_t selector = (first + tried) % GENERAL_REGISTERS;
        if (selector >= options.held && !event_in(thread, selector)) {
            event->selector = selector;
            return true;
        }
    }
    return false;
}

static bool is_for_small_cores(const struct perf_event_attr *attributes)
{
    enum { SMALL_CORE_TYPE = 10 };
    return (is_raw_event(attributes) ? attributes->type : attributes->config >> 32) ==
           SMALL_CORE_TYPE;
}

static void schedule_group(const struct model_thread *thread, struct model_event *leader)
{
    if (options.migrations != 0 && is_for_small_cores(&leader->attributes) != thread->on_small_core)
        return;
    bool fits = true;
    for (struct model_event *event = leader; event && fits; event = event->next)
        if (event->leader == leader && event->enabled)
            fits = event->on_hardware = find_free_register(thread, event);
    for (struct model_event *event = leader; event; event = event->next) {
        if (event->leader != leader)
            continue;
        event->on_hardware &= fits;
        if (event->on_hardware)
            load_register(event);
    }
    leader->evicted = !fits && leader->attributes.pinned;
}

void pmu_reschedule(const struct model_thread *thread)
{
    const bool may_run = !thread->descheduled && thread->outage_left == 0;
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id)
            event->on_hardware = false;
    for (struct model_event *event = events; event && may_run; event = event->next)
        if (event->thread == thread->id && event->leader == event && event->enabled &&
            !event->evicted)
            schedule_group(thread, event);
    for (const struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id)
            publish(event);
}

/* To make room for a newcomer the kernel moves single events, and only their pages change. */
void pmu_move_one(const struct model_thread *thread)
{
    struct model_event *chosen = NULL;
    uint64_t seen = 0;
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id && event->on_hardware && random_below(++seen) == 0)
            chosen = event;
    if (chosen && find_free_register(thread, chosen)) {
        load_register(chosen);
        publish(chosen);
    }
}

static void advance_event(struct model_event *event, const struct activity *activity)
{
    event->time_running += activity->instructions;
    event->activity.instructions += activity->instructions;
    event->activity.overcount += activity->overcount;
    event->activity.interrupts += activity->interrupts;
    event->activity.exceptions += activity->exceptions;
    event->activity.speculated_locks += activity->speculated_locks;
    event->activity.locked += activity->locked;
    if ((int64_t)(pmu_count(event) - event->reload_due) >= 0 && !event->source->raw) {
        model_log("wrap");
        load_register(event);
        publish(event);
    }
}

void pmu_advance(const struct model_thread *thread, const struct activity *activity)
{
    for (struct model_event *event = events; event; event = event->next) {
        if (event->thread != thread->id)
            continue;
        if (event->enabled && event->leader->enabled && !event->leader->evicted)
            event->time_enabled += activity->instructions;
        if (event->on_hardware)
            advance_event(event, activity);
    }
}

/* The kernel allows rdpmc to an address space for as long as it has an event's page. */
static bool has_page_mapped(pid_t thread)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/maps", thread);
    FILE *const maps = fopen(line, "re");
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps))
        found = strstr(line, "/memfd:model-pmu") != NULL;
    if (maps)
        fclose(maps);
    return found;
}

bool pmu_read_register(const struct model_thread *thread, uint32_t selector, uint64_t *value)
{
    if (options.rdpmc_off)
        return false;
    const uint64_t mask = UINT64_MAX >> (64 - options.width);
    const struct model_event *const event = event_in(thread, selector);
    if (event && event->mapped) {
        static uint64_t reads;
        const bool skids =
            options.skids != 0 && event->leader == event && ++reads % options.skids == 0;
        *value = event->source->raw
                     ? event->source->raw(event)
                     : (pmu_count(event) - event->bias - (skids ? READ_SKID : 0)) & mask;
        return true;
    }
    /* It belongs to someone else. */
    *value = random_below(UINT64_MAX) & mask;
    return (selector < GENERAL_REGISTERS || selector - FIXED_REGISTER < FIXED_REGISTERS) &&
           has_page_mapped(thread->id);
}

void pmu_add(struct model_event *event)
{
    static uint64_t last_id;
    event->id = ++last_id;
    struct model_event **end = &events;
    while (*end)
        end = &(*end)->next;
    *end = event;
}

bool pmu_has_events(const struct model_thread *thread)
{
    for (const struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id)
            return true;
    return false;
}

void pmu_detach(const struct model_thread *thread)
{
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id) {
            event->thread = 0;
            event->on_hardware = false;
            publish(event);
        }
}

/* The program's open file holds a lock, which the kernel drops with the last descriptor and
 * mapping. */
void pmu_collect(void)
{
    for (struct model_event **link = &events; *link;) {
        struct model_event *const event = *link;
        if (flock(event->file, LOCK_EX | LOCK_NB) != 0) {
            link = &event->next;
            continue;
        }
        *link = event->next;
        for (struct model_event *member = events; member; member = member->next)
            if (member->leader == event)
                member->leader = member;
        munmap(event->page, PAGE_SIZE);
        close(event->file);
        free(event);
    }
}

#include "tools/perf/events/catalogue.h"

#include "shim/common/system.h"
#include "shim/event/generic.h"
#include "shim/pmu/cpu.h"
#include "tools/base/memory.h"
#include "tools/perf/measure/counting.h"
#include "tools/render/document.h"

#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>

struct entry {
    struct event_spec event;
    const char *description; /* libpfm4's names have one, and the kernel's do not */
    bool available;
    char reason[PLAN_REASON_SIZE];
};

struct catalogue {
    const struct event_target *target;
    const char *pattern;
    struct cpu_identity cpu; /* of this machine */
    char description[160];   /* of the target */
    struct entry *entries;
    size_t entry_count;
    size_t libpfm_count;
};

/* Intel's, by number. */
static const char *const fixed_counter_events[] = {
    "instructions",     "cycles",           "ref-cycles",      "slots",
    "topdown-bad-spec", "topdown-fe-bound", "topdown-retiring"};

static bool is_this_machine(const struct event_target *target)
{
    return target->context.vendor == EVENT_VENDOR_HOST;
}

static void add_entry(struct catalogue *catalogue, const struct event_spec *event,
                      const char *description)
{
    if (catalogue->pattern && fnmatch(catalogue->pattern, event->name, FNM_CASEFOLD) != 0)
        return;
    struct entry entry = {.event = *event, .description = description};
    struct text reason = text_in(entry.reason, sizeof entry.reason);
    /* That a raw code opens proves nothing, so libpfm4's are not tried. */
    if (!description)
        entry.available = counting_is_possible(event, &reason);
    catalogue->libpfm_count += description != NULL;
    APPEND(catalogue->entries, catalogue->entry_count, entry);
}

static void add_kernel_event(struct catalogue *catalogue, const char *name)
{
    struct text message = text_in((char[1]){0}, 1);
    struct event_spec event;
    if (event_parse(&catalogue->target->context, span_of(name), &event, &message) &&
        !message.overflowed)
        add_entry(catalogue, &event, NULL);
}

static void add_device_events(struct catalogue *catalogue)
{
    glob_t files = {0};
    glob(PERF_DEVICES "/*/events/*", GLOB_NOSORT, NULL, &files);
    for (size_t index = 0; index < files.gl_pathc; index++) {
        const char *const device = files.gl_pathv[index] + sizeof PERF_DEVICES;
        const char *const event = path_last_part(device);
        char *const name = string_format("%.*s/%s/", (int)strcspn(device, "/"), device, event);
        if (!strchr(event, '.'))
            add_kernel_event(catalogue, name);
        free(name);
    }
    globfree(&files);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct entry *)left)->event.name,
                  ((const struct entry *)right)->event.name);
}

static void add_kernel_events(struct catalogue *catalogue)
{
    for (uint32_t index = 0;; index++) {
        char buffer[EVENT_NAME_SIZE];
        struct text name = text_in(buffer, sizeof buffer);
        if (!event_generic_name_at(index, &name))
            break;
        add_kernel_event(catalogue, name.data);
    }
    const size_t generic_count = catalogue->entry_count;
    add_device_events(catalogue);
    SORT(catalogue->entries + generic_count, catalogue->entry_count - generic_count, compare_names);
}

static void add_libpfm_events(struct catalogue *catalogue)
{
    size_t count = 0;
    struct libpfm_name *const names = libpfm_list_names(&catalogue->target->model, &count);
    for (size_t index = 0; index < count; index++)
        add_entry(catalogue, &names[index].event,
                  names[index].description ? names[index].description : "");
    free(names);
}

static bool kernel_offers_counters(void)
{
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    return pmu_find_cores(NULL, cores) > 0;
}

static void print_counters(const struct cpu_identity *cpu)
{
    printf("Counters  %" PRIu32 " general and %" PRIu32 " fixed, as the CPU enumerates them%s\n",
           cpu->general_counters, cpu->fixed_counters,
           kernel_offers_counters() ? "" : "; the kernel offers none");
    for (uint32_t index = 0; index < MIN(cpu->fixed_counters, ARRAY_LENGTH(fixed_counter_events));
         index++)
        printf("          fixed %" PRIu32 ": %s (MSR 0x%" PRIx32 ", rdpmc 0x%" PRIx32 ")\n", index,
               fixed_counter_events[index], 0x309 + index, 0x40000000 + index);
}

/* People get the kernel's events and libpfm4's in two tables, and JSON both in one. */
static void add_table(const struct document *document, const struct catalogue *catalogue,
                      size_t first, size_t end)
{
    static const struct column columns[] = {
        {"Event", COLUMN_LABEL},
        {"Type", COLUMN_NUMBER},
        {"Config", COLUMN_NUMBER},
        {"Here", COLUMN_TEXT, "reason"},
        {"Description", COLUMN_TEXT, "description"},
        {.key = "available"},
    };
    struct table table = TABLE_IN(document, NULL, "events", columns, 0);
    for (size_t index = first; index < end; index++) {
        const struct entry *const entry = &catalogue->entries[index];
        char here[sizeof "available" + PLAN_REASON_SIZE];
        snprintf(here, sizeof here, "%s%s", entry->available ? "available" : "no: ", entry->reason);
        table_add(&table, entry->event.name);
        table_add_number(&table, entry->event.type);
        table_add_format(&table, "0x%" PRIx64, entry->event.config[0]);
        table_add_value(&table, *entry->reason ? json_text(entry->reason) : NULL,
                        entry->description ? "" : here);
        table_style_last(&table, entry->available ? STYLE_GOOD : STYLE_DIM);
        table_add_value(&table, json_text(entry->description),
                        entry->description ? entry->description : "");
        table_add_value(&table, entry->description ? NULL : json_boolean(entry->available), "");
        describe_encoding(table_row_details(&table), &entry->event);
    }
    table_finish(&table);
}

static void print_text(const struct catalogue *catalogue)
{
    const struct event_target *const target = catalogue->target;
    printf("CPU       %s\n", catalogue->description);
    if (is_this_machine(target))
        print_counters(&catalogue->cpu);
    const struct document document = {OUTPUT_TEXT, stdout};
    const size_t kernel_count = catalogue->entry_count - catalogue->libpfm_count;
    add_table(&document, catalogue, 0, kernel_count);
    if (catalogue->pattern && !catalogue->entry_count)
        puts("\nNo event's name matches.");
    else if (!target->model.name)
        puts("\nlibpfm4 has no names for this CPU; --model takes those of a similar one.");
    else if (!catalogue->pattern && is_this_machine(target))
        printf("\nlibpfm4 has %zu more names for %s; `detshim events --list` shows them.\n",
               catalogue->libpfm_count, target->model.name);
    else
        add_table(&document, catalogue, kernel_count, catalogue->entry_count);
}

static void print_json(const struct catalogue *catalogue)
{
    json_t *const document = json_document();
    json_set_text(document, "cpu", catalogue->description);
    json_set_text(document, "model", catalogue->target->model.name);
    if (is_this_machine(catalogue->target)) {
        json_t *const counters = json_add_object(document, "counters");
        json_set_flag(counters, "available", kernel_offers_counters());
        json_set_count(counters, "general", catalogue->cpu.general_counters);
        json_set_count(counters, "fixed", catalogue->cpu.fixed_counters);
    }
    add_table(&(struct document){OUTPUT_JSON, .data = document}, catalogue, 0,
              catalogue->entry_count);
    json_print(document, stdout);
}

void catalogue_print(const struct event_target *target, const char *pattern, bool json)
{
    struct catalogue catalogue = {.target = target, .pattern = pattern};
    if (is_this_machine(target))
        add_kernel_events(&catalogue);
    if (target->model.name)
        add_libpfm_events(&catalogue);
    struct text description = text_in(catalogue.description, sizeof catalogue.description);
    if (is_this_machine(target))
        cpu_describe(&description);
    else
        text_append(&description, target->model.description);
    cpu_identify(&catalogue.cpu);
    if (json)
        print_json(&catalogue);
    else
        print_text(&catalogue);
    free(catalogue.entries);
}

#include "tools/perf/events/scan.h"

#include "shim/event/layout.h"
#include "tools/base/message.h"
#include "tools/perf/measure/counting.h"
#include "tools/perf/measure/measure.h"
#include "tools/render/document.h"

#include <inttypes.h>
#include <string.h>

enum { WHOLE_MASK = 0xff };

struct probe {
    uint32_t selector;
    uint32_t mask;
    struct event_spec event;
    bool known;
    uint64_t count; /* scaled, if the kernel multiplexed it */
    bool scaled;
    uint64_t reference_count; /* in the same run */
};

struct scan {
    const struct scan_request *request;
    struct probe *probes;
    size_t probe_count;
    uint32_t run_count;
    int32_t failed_status; /* of the program, in some run */
    int32_t status;        /* once it is set, the scan stops */
};

static bool has_masks(void)
{
    return event_layout_term(event_layout_of(EVENT_VENDOR_HOST), span_of("umask"));
}

static bool store(const char *term, uint64_t value, uint64_t *config)
{
    const struct event_bits bits =
        event_field_bits(event_layout_term(event_layout_of(EVENT_VENDOR_HOST), span_of(term)));
    return bits.mask && event_bits_store(bits, value, config);
}

static bool parse_selector(struct span text, uint32_t *selector, struct text *message)
{
    uint64_t value = 0;
    text = span_trim(text);
    if (!span_to_number_in_base(text, 16, &value) && !span_to_number(text, &value))
        text_format(message, "'%.*s' is not a hexadecimal selector", (int)text.length, text.data);
    else if (!store("event", value, (uint64_t[EVENT_CONFIG_WORDS]){0}))
        text_format(message, "selector 0x%lx is too large for this CPU", value);
    *selector = (uint32_t)value;
    return !message->length;
}

bool scan_parse_range(const char *text, struct scan_request *request, struct text *message)
{
    const size_t first_length = strcspn(text, "-.");
    const char *const last =
        text[first_length] ? text + first_length + strspn(text + first_length, "-.=") : text;
    if (!parse_selector((struct span){text, first_length}, &request->first_selector, message) ||
        !parse_selector(span_of(last), &request->last_selector, message))
        return false;
    if (request->first_selector > request->last_selector)
        text_format(message, "the range %s runs backwards", text);
    return !message->length;
}

static void add_probe(struct scan *scan, uint32_t selector, uint32_t mask)
{
    struct probe probe = {.selector = selector, .mask = mask};
    probe.event.type = PERF_TYPE_RAW;
    probe.event.flags = EVENT_USER_ONLY | EVENT_ON_CORE;
    store("event", selector, probe.event.config);
    store("umask", mask, probe.event.config);
    snprintf(probe.event.name, sizeof probe.event.name, "r%04" PRIx64 ":u", probe.event.config[0]);
    APPEND(scan->probes, scan->probe_count, probe);
}

/* Returns whether some probe opened and never got a counter. */
static bool run_batch(struct scan *scan, struct probe *probes, size_t count)
{
    struct measurement measurement = {.request = scan->request->program};
    for (size_t index = 0; index < count; index++)
        plan_add_event(&measurement.plan, &probes[index].event);
    plan_add_event(&measurement.plan, &scan->request->reference);
    if (!measurement_run(&measurement))
        scan->status = measurement.child.outcome.status;
    else if (measurement.child.outcome.interrupted)
        scan->status =
            measurement.child.outcome.status ? measurement.child.outcome.status : STATUS_BAD_INPUT;
    else if (measurement.child.outcome.status)
        scan->failed_status = measurement.child.outcome.status;
    scan->run_count++;
    bool starved = false;
    const struct reading *const totals = measurement.total.readings;
    for (size_t index = 0; index < count; index++) {
        probes[index].known = measurement_has_count(&measurement.plan, totals, index);
        probes[index].count = reading_scaled(totals[index]);
        probes[index].scaled = reading_is_scaled(totals[index]);
        probes[index].reference_count = reading_scaled(totals[count]);
        starved |= !reading_is_known(totals[index]) || probes[index].scaled;
    }
    measurement_free(&measurement);
    return starved;
}

/* A rare event can be missed while it waits for a counter, so such a batch is run again in
 * halves. */
static void run_until_unshared(struct scan *scan, struct probe *probes, size_t count)
{
    if (scan->status || !run_batch(scan, probes, count) || count == 1)
        return;
    run_until_unshared(scan, probes, count / 2);
    run_until_unshared(scan, probes + count / 2, count - count / 2);
}

static void run_probes(struct scan *scan, size_t first, const char *work)
{
    const size_t batch_size = scan->request->batch_size;
    for (size_t at = first; at < scan->probe_count && !scan->status; at += batch_size) {
        progress_show(work, at - first, scan->probe_count - first);
        run_until_unshared(scan, &scan->probes[at], MIN(batch_size, scan->probe_count - at));
    }
    progress_clear();
}

/* The whole mask first, then none, then each bit. */
static int compare_probes(const void *left_item, const void *right_item)
{
    const struct probe *const left = left_item;
    const struct probe *const right = right_item;
    if (left->selector != right->selector)
        return COMPARE(left->selector, right->selector);
    return COMPARE((left->mask + 1) & WHOLE_MASK, (right->mask + 1) & WHOLE_MASK);
}

static void add_row(struct table *table, const struct probe *probe, const char *known_as)
{
    char count[sizeof(struct number_text) + 1];
    snprintf(count, sizeof count, "%s%s", probe->scaled ? "~" : "",
             probe->known ? number_grouped(probe->count).text : "not counted");
    table_add_format(table, "%s%s", has_masks() && probe->mask != WHOLE_MASK ? "  " : "",
                     probe->event.name);
    table_add_number(table, probe->selector);
    table_add_number(table, probe->mask);
    table_add_value(table, probe->known ? json_count(probe->count) : NULL, count);
    table_add_pair(table, CELL_FLAG, probe->scaled, 0);
    table_add_number(table, probe->reference_count);
    if (probe->known && probe->reference_count)
        table_add_format(table, "%.3fx", (double)probe->count / (double)probe->reference_count);
    else
        table_add(table, "");
    table_add_value(table, *known_as ? json_text(known_as) : NULL, known_as);
    describe_encoding(table_row_details(table), &probe->event);
}

static void add_table(const struct document *document, const struct scan *scan)
{
    const struct column columns[] = {
        {"Event", COLUMN_LABEL},
        {.key = "selector"},
        {.key = "mask"},
        {"Count", COLUMN_NUMBER, "count"},
        {.key = "estimated"},
        {.key = "reference_count"},
        {scan->request->reference.name, COLUMN_NUMBER},
        {"Known as", COLUMN_TEXT, "known_as"},
    };
    const struct libpfm_model *const model = &scan->request->target->model;
    size_t name_count = 0;
    struct libpfm_name *const names = model->name ? libpfm_list_names(model, &name_count) : NULL;
    struct table table = TABLE_IN(document, NULL, "events", columns, 0);
    for (size_t index = 0; index < scan->probe_count; index++) {
        const struct probe *const probe = &scan->probes[index];
        char *const known_as = describe_names(names, name_count, &probe->event);
        if (probe->count || !probe->known || document->format == OUTPUT_JSON)
            add_row(&table, probe, known_as);
        free(known_as);
    }
    table_finish(&table);
    free(names);
}

static void print_results(struct scan *scan, size_t live_count)
{
    const struct scan_request *const request = scan->request;
    SORT(scan->probes, scan->probe_count, compare_probes);
    if (request->json) {
        json_t *const data = json_document();
        json_set_count(data, "runs", scan->run_count);
        json_set_text(data, "reference", request->reference.name);
        add_table(&(struct document){OUTPUT_JSON, .data = data}, scan);
        json_print(data, stdout);
    } else {
        printf("%zu of %" PRIu32 " selectors counted something, in %" PRIu32 " run%s.\n",
               live_count, request->last_selector - request->first_selector + 1, scan->run_count,
               plural(scan->run_count));
        add_table(&(struct document){OUTPUT_TEXT, stdout}, scan);
    }
    if (scan->failed_status)
        message_warning("%s ended with status %" PRId32 ", so its counts may not be typical",
                        scan->request->program.words[0], scan->failed_status);
}

static bool is_possible(const struct scan *scan)
{
    char buffer[PLAN_REASON_SIZE];
    struct text reason = text_in(buffer, sizeof buffer);
    /* The kernel refuses a few codes, so one refusal says nothing about the machine. */
    for (size_t index = 0; index < scan->probe_count; index++) {
        reason = text_in(buffer, sizeof buffer);
        if (counting_is_possible(&scan->probes[index].event, &reason))
            return true;
    }
    message_error("cannot scan: %s", reason.data);
    return false;
}

int32_t scan_run(const struct scan_request *request)
{
    struct scan scan = {.request = request};
    for (uint32_t selector = request->first_selector; selector <= request->last_selector;
         selector++)
        add_probe(&scan, selector, has_masks() ? WHOLE_MASK : 0);
    if (!is_possible(&scan))
        scan.status = STATUS_BAD_INPUT;
    run_probes(&scan, 0, "trying selectors");

    const size_t selector_count = scan.probe_count;
    size_t live_count = 0;
    for (size_t index = 0; index < selector_count; index++) {
        if (!scan.probes[index].count)
            continue;
        live_count++;
        for (uint32_t mask = 0; has_masks() && mask < WHOLE_MASK; mask = mask ? 2 * mask : 1)
            add_probe(&scan, scan.probes[index].selector, mask);
    }
    run_probes(&scan, selector_count, "trying masks");
    if (!scan.status)
        print_results(&scan, live_count);
    free(scan.probes);
    return scan.status;
}

#include "tools/views/report_evidence.h"

static void add_causes(json_t *data, const struct causes *causes)
{
    json_t *const items = json_add_array(data, "causes");
    for (size_t index = 0; index < causes->count; index++) {
        const struct cause *const cause = &causes->items[index];
        if (cause->left_out)
            continue;
        json_t *const item = json_append_object(items);
        json_set_text(item, "kind", cause_name(cause->kind));
        json_set_text(item, "process", cause->image ? cause->image->id : NULL);
        json_set_text(item, "subject", cause->subject);
        json_t *const claims = json_add_array(item, "clears");
        if (cause_clears(cause->kind) & CLAIM_COMPLETE)
            json_array_append_new(claims, json_text("complete"));
        if (cause_clears(cause->kind) & CLAIM_EXACT)
            json_array_append_new(claims, json_text("exact"));
    }
}

struct input_row {
    const struct recorded_input *first;
    const struct image *image;
    uint64_t calls;
    bool calls_unknown;
};

/* One row for each function, however many processes called it. */
static void add_inputs(json_t *data, const struct totals *totals)
{
    struct input_row *rows = NULL;
    size_t count = 0;
    for (size_t process = 0; process < totals->process_count; process++) {
        const struct image *const image = totals->processes[process].image;
        for (size_t index = 0; index < image->input_count; index++) {
            const struct recorded_input *const input = &image->inputs[index];
            size_t row = 0;
            while (row < count && rows[row].first->function != input->function)
                row++;
            if (row == count)
                APPEND(rows, count, (struct input_row){.first = input, .image = image});
            rows[row].calls += input->calls;
            rows[row].calls_unknown |= input->calls == 0;
        }
    }
    json_t *const items = json_add_array(data, "inputs");
    struct number_map frames = {0};
    for (size_t index = 0; index < count; index++) {
        const struct input_row *const row = &rows[index];
        json_t *const item = json_append_object(items);
        json_set_text(item, "source", row->first->source);
        json_set_text(item, "function", row->first->function);
        json_object_set_new(item, "calls",
                            row->calls_unknown ? json_null() : json_count(row->calls));
        json_set_flag(item, "defused", row->first->defused);
        json_set_text(item, "process", row->image->id);
        json_object_set_new(item, "stack", json_stack(row->first->stack, &frames));
    }
    json_frames_free(&frames);
    free(rows);
}

void report_json_add_evidence(json_t *data, const struct totals *totals)
{
    add_causes(data, &totals->causes);
    add_inputs(data, totals);
}

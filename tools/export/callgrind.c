/* Callgrind's format for a run without a profile: the stacks of hooked calls, as each function's
 * own cost and the whole cost of each call from one function to another. */
#include "tools/export/formats.h"

#include "tools/base/ids.h"
#include "tools/base/message.h"
#include "tools/export/callgrind_profile.h"

#include <inttypes.h>

enum { EVENTS = WEIGHT_UNFREED + 1 }; /* the first weights, for a run without a profile */

/* As in Callgrind, a function within itself is another, `name'2`, so that no cost counts twice. */
struct graph_node {
    struct label label;
    uint64_t recursion;               /* from 1 */
    const struct sample *last_sample; /* the last that had it in its path */
    uint64_t entries;                 /* how many times, so far */
    uint64_t self[EVENTS];            /* only the ends of paths have any */
    size_t first_call;                /* the indexes here count from 1, and 0 is none */
    bool introduced;                  /* its name has been written, and its id now stands for it */
};

struct call {
    size_t callee;
    uint32_t line;
    size_t next; /* of the same caller */
    uint64_t weights[EVENTS];
};

struct graph {
    struct graph_node *functions; /* by id, less 1 */
    size_t function_count;
    struct call *calls; /* likewise */
    size_t call_count;
    struct ids function_ids;
    struct ids call_ids;
    struct ids file_ids;
    struct ids object_ids;
    uint64_t totals[EVENTS];
    FILE *stream;
};

static const char *file_of(const struct label *label)
{
    return label->location && *label->location->file ? label->location->file : "???";
}

static const char *object_of(const struct label *label)
{
    const char *const path = label->frame ? label->frame->key.module->key.path : "";
    return *path ? path : "???";
}

static size_t function_id(struct graph *graph, const struct label *label, uint64_t recursion)
{
    const struct id_key key = {{(uintptr_t)label->name, (uintptr_t)file_of(label),
                                (uintptr_t)object_of(label), recursion << 8 | label->kind}};
    uint64_t id;
    if (ids_add(&graph->function_ids, key, &id))
        APPEND(graph->functions, graph->function_count,
               (struct graph_node){.label = *label, .recursion = recursion});
    return id;
}

/* For the next label of a sample's path. */
static size_t enter_function(struct graph *graph, const struct label *label,
                             const struct sample *sample)
{
    const size_t id = function_id(graph, label, 1);
    struct graph_node *const outermost = &graph->functions[id - 1];
    outermost->entries = outermost->last_sample == sample ? outermost->entries + 1 : 1;
    outermost->last_sample = sample;
    return outermost->entries == 1 ? id : function_id(graph, label, outermost->entries);
}

static struct call *call_of(struct graph *graph, size_t caller, uint32_t line, size_t callee)
{
    uint64_t id;
    if (ids_add(&graph->call_ids, (struct id_key){{caller, line, callee}}, &id)) {
        size_t *const first = &graph->functions[caller - 1].first_call;
        APPEND(graph->calls, graph->call_count, (struct call){callee, line, *first, {0}});
        *first = id;
    }
    return &graph->calls[id - 1];
}

static void add_weights(uint64_t sums[EVENTS], const struct sample *sample)
{
    for (size_t weight = 0; weight < EVENTS; weight++)
        sums[weight] += sample->weights[weight];
}

static void add_sample(struct graph *graph, const struct sample *sample)
{
    struct path path = {.sample = sample};
    size_t caller = 0;
    uint32_t line = 0;
    for (struct label label; path_next(&path, PATH_FROM_OUTERMOST, &label);) {
        const size_t callee = enter_function(graph, &label, sample);
        if (caller)
            add_weights(call_of(graph, caller, line, callee)->weights, sample);
        caller = callee;
        line = label.location ? label.location->line : 0;
    }
    if (caller)
        add_weights(graph->functions[caller - 1].self, sample);
    add_weights(graph->totals, sample);
}

static void print_weights(FILE *stream, const uint64_t weights[EVENTS])
{
    for (size_t weight = 0; weight < EVENTS; weight++)
        fprintf(stream, " %" PRIu64, weights[weight]);
    fputc('\n', stream);
}

/* `prefix` is "c" for a callee. */
static void print_function_name(struct graph *graph, const char *prefix, size_t id)
{
    FILE *const stream = graph->stream;
    struct graph_node *const function = &graph->functions[id - 1];
    callgrind_print_name(stream, prefix, "ob", &graph->object_ids, object_of(&function->label));
    callgrind_print_name(stream, prefix, *prefix ? "fi" : "fl", &graph->file_ids,
                         file_of(&function->label));
    fprintf(stream, "%sfn=(%zu)", prefix, id);
    if (!function->introduced) {
        char *const text = label_text(&function->label);
        fprintf(stream, " %s", text);
        free(text);
        if (function->recursion > 1)
            fprintf(stream, "'%" PRIu64, function->recursion);
    }
    function->introduced = true;
    fputc('\n', stream);
}

/* How often a function was called is not recorded. The format wants a number above 0 for it, and
 * gets that of the allocator calls beneath. */
static void print_function(struct graph *graph, size_t id)
{
    FILE *const stream = graph->stream;
    const struct graph_node *const function = &graph->functions[id - 1];
    fputc('\n', stream);
    print_function_name(graph, "", id);
    if (function->label.kind != LABEL_FUNCTION) {
        fputc('0', stream);
        print_weights(stream, function->self);
    }
    for (size_t next = function->first_call; next;) {
        const struct call *const call = &graph->calls[next - 1];
        /* callgrind_annotate shows source only around lines with a cost, even a cost of 0. */
        fprintf(stream, "%" PRIu32, call->line);
        print_weights(stream, (uint64_t[EVENTS]){0});
        print_function_name(graph, "c", call->callee);
        fprintf(stream, "calls=%" PRIu64 " 0\n%" PRIu32, MAX(call->weights[WEIGHT_CALLS], 1),
                call->line);
        print_weights(stream, call->weights);
        next = call->next;
    }
}

static void print_heading(const struct graph *graph, const struct totals *totals)
{
    callgrind_print_heading(graph->stream, totals, EVENTS);
    print_weights(graph->stream, graph->totals);
}

void export_callgrind(const struct export_request *request)
{
    if (request->totals->profile.kind != PROFILE_KIND_NONE) {
        callgrind_print_profile(request->stream, request->totals);
        return;
    }
    struct graph graph = {.stream = request->stream};
    struct samples samples =
        samples_of(request->totals->run, request->totals->filter, &request->totals->profile);
    for (size_t index = 0; index < samples.count; index++) {
        progress_show("Finding names", index, samples.count);
        add_sample(&graph, samples.items[index]);
    }
    print_heading(&graph, request->totals);
    for (size_t id = 1; id <= graph.function_count; id++)
        print_function(&graph, id);
    free(graph.functions);
    free(graph.calls);
    ids_free(&graph.function_ids);
    ids_free(&graph.call_ids);
    ids_free(&graph.file_ids);
    ids_free(&graph.object_ids);
    samples_free(&samples);
}

#include "tools/export/callgrind_profile.h"

#include "tools/analysis/samples.h"
#include "tools/base/unicode.h"

#include <inttypes.h>

struct writer {
    FILE *stream;
    struct number_map names; /* by the function's key */
    struct ids functions;
    struct ids files;
    struct ids objects;
};

static void print_line(FILE *stream, const char *start, const char *text)
{
    char *const printable = unicode_printable(text);
    fprintf(stream, "%s%s\n", start, printable);
    free(printable);
}

void callgrind_print_name(FILE *stream, const char *prefix, const char *key, struct ids *ids,
                          const char *name)
{
    uint64_t id;
    const bool is_new = ids_add(ids, (struct id_key){{(uintptr_t)name}}, &id);
    fprintf(stream, "%s%s=(%" PRIu64 ")", prefix, key, id);
    print_line(stream, is_new ? " " : "", is_new ? name : "");
}

void callgrind_print_heading(FILE *stream, const struct totals *totals, size_t event_count)
{
    const struct run *const run = totals->run;
    fputs("# callgrind format\nversion: 1\ncreator: detshim " DETSHIM_VERSION "\n", stream);
    print_line(stream, "cmd: ", run_command_line(run));
    print_line(stream, "desc: Counter: ", run_counter_text(run, totals->exact, totals->complete));
    fputs("positions: line\nevents:", stream);
    for (size_t weight = 0; weight < event_count; weight++)
        fprintf(stream, " %s", weight_names[weight]);
    fputs("\nsummary:", stream);
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "???";
}

/* `prefix` is "c" for a callee. NULL is what calls the functions that have no known caller. */
static void print_function(struct writer *writer, const char *prefix,
                           const struct function *function)
{
    FILE *const stream = writer->stream;
    callgrind_print_name(stream, prefix, "ob", &writer->objects,
                         or_unknown(function ? function->module->key.path : ""));
    callgrind_print_name(stream, prefix, *prefix ? "fi" : "fl", &writer->files,
                         or_unknown(function ? function->file : ""));
    callgrind_print_name(stream, prefix, "fn", &writer->functions,
                         function
                             ? number_map_find(&writer->names, (uintptr_t)function->key)->pointer
                             : "(no caller)");
}

static int compare_lines(const void *left_row, const void *right_row)
{
    const struct code_place *const left = &((const struct line_row *)left_row)->code;
    const struct code_place *const right = &((const struct line_row *)right_row)->code;
    if (left->function->key != right->function->key)
        return strcmp(left->function->key, right->function->key);
    return left->file != right->file ? strcmp(left->file, right->file)
                                     : COMPARE(left->line, right->line);
}

static void print_lines(struct writer *writer, const struct profile *profile)
{
    struct line_row *const lines = NEW_ARRAY(lines, profile->line_count);
    for (size_t index = 0; index < profile->line_count; index++)
        lines[index] = profile->lines[index];
    SORT(lines, profile->line_count, compare_lines);
    const char *file = NULL;
    for (size_t index = 0; index < profile->line_count; index++) {
        const struct code_place *const code = &lines[index].code;
        if (index == 0 || code->function->key != lines[index - 1].code.function->key) {
            fputc('\n', writer->stream);
            print_function(writer, "", code->function);
            file = code->function->file;
        }
        if (code->file != file)
            callgrind_print_name(writer->stream, "", "fi", &writer->files, or_unknown(code->file));
        file = code->file;
        fprintf(writer->stream, "%" PRIu32 " %" PRIu64 "\n", code->line, lines[index].self);
    }
    free(lines);
}

/* The line of a call is not recorded, so it stands at its caller's first. Readers take a call that
 * has a count of 0 for the caller's own cost, so one that began outside the filter counts as 1. */
static void print_arc(struct writer *writer, const struct arc *arc)
{
    fputc('\n', writer->stream);
    print_function(writer, "", arc->caller);
    print_function(writer, "c", arc->callee);
    fprintf(writer->stream, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %" PRIu64 "\n",
            MAX(arc->calls, 1), arc->callee->line, arc->caller ? arc->caller->line : 0, arc->total);
}

void callgrind_print_profile(FILE *stream, const struct totals *totals)
{
    const struct profile *const profile = &totals->profile;
    struct writer writer = {stream, profile_distinct_names(profile)};
    callgrind_print_heading(stream, totals, 1);
    fprintf(stream, " %" PRIu64 "\n", profile->total);
    print_lines(&writer, profile);
    for (size_t index = 0; index < profile->arc_count; index++)
        if (profile->arcs[index].calls > 0 || profile->arcs[index].total > 0)
            print_arc(&writer, &profile->arcs[index]);
    number_map_free(&writer.names);
    ids_free(&writer.functions);
    ids_free(&writer.files);
    ids_free(&writer.objects);
}

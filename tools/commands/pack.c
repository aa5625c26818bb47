#include "tools/export/pack.h"
#include "tools/analysis/totals.h"
#include "tools/base/numbers.h"
#include "tools/commands/shared.h"
#include "tools/render/file.h"
#include "tools/render/json.h"
#include "tools/render/terminal.h"

/* A pack is often the only copy that is kept, so its faults should be known now. */
static void collect_faults(const struct run_list *list, struct warnings *warnings)
{
    for (size_t index = 0; index < list->count; index++) {
        struct totals *const totals =
            totals_build(list->items[index], (struct filter){0}, TOTALS_PLAIN);
        if (!totals->complete)
            warnings_add_all(warnings, "", &totals->warnings);
        totals_free(totals);
    }
    warnings_add_all(warnings, "", &list->catalog->warnings);
}

static void print_result(const struct run_list *list, const struct arguments *arguments,
                         uint64_t size)
{
    const char *const path = arguments_text(arguments, "output");
    FILE *const stream = strcmp(path, "-") == 0 ? stderr : stdout;
    struct warnings warnings = {0};
    uint64_t trace_size = 0;
    collect_faults(list, &warnings);
    for (size_t index = 0; index < list->count; index++)
        trace_size += run_size(list->items[index]);
    if (arguments_has(arguments, "json")) {
        json_t *const document = json_document();
        json_set_text(document, "file", path);
        json_set_count(document, "runs", list->count);
        json_set_count(document, "bytes", size);
        json_set_count(document, "trace_bytes", trace_size);
        json_set_texts(document, "warnings", &warnings);
        json_print(document, stream);
    } else {
        terminal_paragraph(stream, STYLE_PLAIN, "", "%s: %zu run%s in %s bytes, from %s", path,
                           list->count, plural(list->count), number_grouped(size).text,
                           number_grouped(trace_size).text);
        shared_print_warnings(&warnings);
    }
    warnings_free(&warnings);
}

static bool write_pack(const struct run_list *list, const struct arguments *arguments)
{
    struct output_file file;
    if (!output_file_open(&file, arguments_text(arguments, "output"), FILE_OF_PACK))
        return false;
    const uint64_t size = pack_write(list->items, list->count, file.stream);
    if (size == 0)
        output_file_abandon(&file);
    if (size == 0 || !output_file_close(&file))
        return false;
    print_result(list, arguments, size);
    return true;
}

static int32_t run_pack(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "output"))
        usage_error(arguments, "pack needs -o FILE");
    struct run_list list = run_list_new();
    const bool done = shared_add_runs(&list, arguments) && write_pack(&list, arguments);
    run_list_free(&list);
    return done ? STATUS_OK : STATUS_BAD_INPUT;
}

static const struct command pack_command = {
    .name = "pack",
    .position = 70,
    .operands = "-o FILE [RUN]",
    .summary = "Put a run and its symbols into one compressed file",
    .description =
        "Every command reads the file as it would the run, on any machine and after the\n"
        "binaries are gone. A folder of runs gives one file with all of them.\n",
    .examples = "detshim pack -o base.pack base\n"
                "detshim diff base.pack new\n",
    .options = (const struct command_option[]){{"output", 'o', "FILE", "the file to write"},
                                               JSON_OPTION,
                                               {0}},
    .max_operands = 1,
    .run = run_pack,
};
REGISTER_COMMAND(pack_command)

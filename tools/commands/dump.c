#include "tools/views/dump.h"
#include "tools/analysis/totals.h"
#include "tools/commands/shared.h"

/* Damage shows only as records are read, so the warnings come after them. */
static bool dump_run(const struct run *run, const struct arguments *arguments)
{
    const struct filter filter = shared_filter(arguments);
    dump_print(run, filter, arguments_has(arguments, "json"), stdout);
    struct totals *const totals = totals_build(run, filter, TOTALS_PLAIN);
    const bool matched = totals->matched;
    shared_print_warnings(&totals->warnings);
    totals_free(totals);
    return matched;
}

static int32_t run_dump(const struct arguments *arguments)
{
    struct run_list list = run_list_new();
    bool done = shared_add_runs(&list, arguments);
    if (done) {
        const struct filter filter = shared_filter(arguments);
        bool matched = false;
        for (size_t index = 0; index < list.count; index++)
            matched |= dump_run(list.items[index], arguments);
        shared_print_warnings(&list.catalog->warnings);
        done = shared_check_filter(&filter, matched);
    }
    run_list_free(&list);
    return done ? STATUS_OK : STATUS_BAD_INPUT;
}

static const struct command dump_command = {
    .name = "dump",
    .position = 50,
    .operands = "[RUN]",
    .summary = "Print every record of a run, one on each line",
    .description = "`gap` is the count since the thread's previous call, and `inner` the count\n"
                   "inside the call. Warnings go to stderr.\n",
    .examples = "detshim dump | less\n"
                "detshim dump base --thread main --region parse\n"
                "detshim dump base --json | jq 'select(.type == \"allocate\") | .size'\n",
    .options =
        (const struct command_option[]){
            {"json", 0, NULL, "print a JSON object on each line"}, FILTER_OPTIONS, {0}},
    .max_operands = 1,
    .run = run_dump,
};
REGISTER_COMMAND(dump_command)

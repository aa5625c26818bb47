/* Options and steps that several of the commands which read runs have. */
#ifndef TOOLS_COMMANDS_SHARED_H
#define TOOLS_COMMANDS_SHARED_H

#include "tools/analysis/filter.h"
#include "tools/cli/command.h"
#include "tools/reader/trace/run_list.h"
#include "tools/views/view.h"

/* clang-format off */
#define TOP_OPTION {"top", 0, "N", "show N rows in each table (default 8; 0 for all)"}
#define HTML_OPTION {"html", 0, "FILE", "also write a page with charts, which needs no network"}
#define WHICH_RUN_OPTION \
    {"run", 0, "N", "of several runs, take the Nth from the oldest (default: the newest)"}
#define REQUIRE_EXACT_OPTION {"require-exact", 0, NULL, "exit with status 3 on any noise"}
#define THREAD_FILTER_OPTIONS \
    {"process", 0, "GLOB", "keep only processes with this id, program name or pid"}, \
    {"ignore-process", 0, "LIST", "leave out these processes, even if they were not counted"}, \
    {"thread", 0, "GLOB", "keep only threads with this id or name"}, \
    {"region", 0, "GLOB", "keep only what runs inside a matching region"}
#define FILTER_OPTIONS THREAD_FILTER_OPTIONS, \
    {"module", 0, "GLOB", "keep only a matching library or program, and what it calls"}
/* clang-format on */

/* From --json, --markdown, --top and --html, as far as the command has them. */
struct view_request shared_view_request(const struct arguments *arguments, FILE *stream);
size_t shared_top(const struct arguments *arguments);
struct filter shared_filter(const struct arguments *arguments);

/* The functions below print one line before they return false or NULL. */

/* Adds the runs of every operand, or the newest if there is none. */
bool shared_add_runs(struct run_list *list, const struct arguments *arguments);
/* The run that --run names. Otherwise the newest, with a warning in the catalog if there are more.
 */
const struct run *shared_choose_run(const struct run_list *list, const struct arguments *arguments);
bool shared_check_one_counter(struct run *const *runs, size_t run_count);
/* `matched` comes from the totals or the summary. */
bool shared_check_filter(const struct filter *filter, bool matched);

/* Prints to stderr, for a command whose output has no place for warnings. */
void shared_print_warnings(const struct warnings *warnings);

/* The bodies of `report` and `aggregate`, which `run` ends with. They return an exit status. */
int32_t show_report(const struct run *run, const struct arguments *arguments, FILE *stream);
int32_t show_aggregate(struct run *const *runs, size_t run_count, const struct arguments *arguments,
                       FILE *stream);

#endif

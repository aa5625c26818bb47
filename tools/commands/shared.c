#include "tools/commands/shared.h"

#include "tools/analysis/conditions.h"

enum { DEFAULT_TOP = 8 };

size_t shared_top(const struct arguments *arguments)
{
    const size_t top = arguments_number(arguments, "top", DEFAULT_TOP, 0, UINT32_MAX);
    return top ? top : SIZE_MAX;
}

struct view_request shared_view_request(const struct arguments *arguments, FILE *stream)
{
    const char *const path = arguments_text(arguments, "html");
    if (path && (*path == '\0' || *path == '-'))
        usage_error(arguments, "--html takes the name of a file, not '%s'", path);
    const enum output_format format = arguments_has(arguments, "json")       ? OUTPUT_JSON
                                      : arguments_has(arguments, "markdown") ? OUTPUT_MARKDOWN
                                                                             : OUTPUT_TEXT;
    return (struct view_request){format, stream, shared_top(arguments), path};
}

struct filter shared_filter(const struct arguments *arguments)
{
    return (struct filter){.process = arguments_text(arguments, "process"),
                           .thread = arguments_text(arguments, "thread"),
                           .region = arguments_text(arguments, "region"),
                           .module = arguments_text(arguments, "module"),
                           .ignored = arguments_list(arguments, "ignore-process")};
}

bool shared_add_runs(struct run_list *list, const struct arguments *arguments)
{
    for (size_t index = 0; index < arguments->operand_count; index++)
        if (!run_list_add(list, arguments->operands[index]))
            return false;
    return arguments->operand_count > 0 || run_list_add(list, NULL);
}

const struct run *shared_choose_run(const struct run_list *list, const struct arguments *arguments)
{
    const uint64_t number = arguments_number(arguments, "run", list->count, 1, UINT32_MAX);
    if (number > list->count) {
        message_error("there is no run %zu; the last is run %zu", (size_t)number, list->count);
        return NULL;
    }
    if (list->count > 1 && !arguments_has(arguments, "run"))
        warnings_add(&list->catalog->warnings,
                     "there are %zu runs here, and this is only the newest. Take another with "
                     "--run N, or compare them with `detshim aggregate`",
                     list->count);
    runs_sort_by_age(list->items, list->count);
    return list->items[number - 1];
}

bool shared_check_one_counter(struct run *const *runs, size_t run_count)
{
    const struct run *const other = conditions_other_counter(runs, run_count);
    if (other)
        message_error("cannot compare runs with different counters: '%s' in %s, '%s' in %s; "
                      "record both with the same --counter, such as `detshim run --counter "
                      "instructions:soft`, since the default depends on the machine",
                      run_fact(runs[0], TRACE_FACT_COUNTER), runs[0]->path,
                      run_fact(other, TRACE_FACT_COUNTER), other->path);
    return !other;
}

bool shared_check_filter(const struct filter *filter, bool matched)
{
    if (!matched && filter_is_set(filter))
        message_error("nothing matches the filter; `detshim report` without a filter shows the "
                      "available names");
    return matched || !filter_is_set(filter);
}

void shared_print_warnings(const struct warnings *warnings)
{
    for (size_t index = 0; index < warnings->count; index++)
        message_warning("%s", warnings->texts[index]);
}

/* What the views of runs have in common: how a document starts and ends, and its recurring parts.
 * Each part takes the form that suits the document's format. */
#ifndef TOOLS_VIEWS_VIEW_H
#define TOOLS_VIEWS_VIEW_H

#include "tools/analysis/summary.h"
#include "tools/render/document.h"
#include "tools/render/file.h"

struct view_request {
    enum output_format format;
    FILE *stream;
    size_t top;            /* rows in each table of text and Markdown */
    const char *page_path; /* NULL unless a page is wanted as well */
    /* Prints the last members of the JSON, which are too large to build in memory. May be NULL. */
    void (*print_json_tail)(FILE *stream, const void *subject);
};

/* Has `fill` add the subject to the page and to the other document, and writes them. `command` and
 * `run` give the page its title. If the page cannot be written, prints one line and returns false.
 */
bool view_show(struct view_request request, const char *command, const struct run *run,
               void (*fill)(const struct document *document, const void *subject),
               const void *subject);

/* The command line, which in text is the first line. */
void view_add_command(const struct document *document, const char *prefix, const struct run *run);
void view_add_filter(const struct document *document, const struct filter *filter);
/* In JSON: `counter`, `unit`, `exact` and `complete`. */
void view_add_counter(const struct document *document, const struct run *run, bool exact,
                      bool complete);
/* Finding names adds warnings to the catalog, and these come too, so call it after all else. */
void view_add_warnings(const struct document *document, const struct warnings *warnings,
                       const struct catalog *catalog);
void view_add_hints(const struct document *document, const struct warnings *hints);
/* In text, a line for each of the first `most` functions. In a page it goes under the remark. */
void view_add_stack(const struct document *document, json_t *remark, const struct stack *stack,
                    size_t most);

/* {function, file, line, module, offset, inlined} for each function, from the innermost. Stacks
 * share their items through `frames`, which starts zeroed and is released with json_frames_free. */
json_t *json_frame(struct frame *frame);
json_t *json_stack(const struct stack *stack, struct number_map *frames);
void json_frames_free(struct number_map *frames);

static inline void json_set_range(json_t *object, const char *key, struct range range)
{
    json_object_set_new(object, key, json_count_pair("min", range.min, "max", range.max));
}

/* "Instructions", as a column's heading. */
const char *view_unit_heading(const struct run *run);

#endif

/* What `detshim report` shows of one run. */
#ifndef TOOLS_VIEWS_REPORT_H
#define TOOLS_VIEWS_REPORT_H

#include "tools/analysis/callers.h"
#include "tools/views/view.h"

struct report {
    const struct totals *totals;
    enum caller_order order;
    bool stacks;        /* a whole stack for each call site */
    bool shared_frames; /* JSON lists each frame once, and sites refer to it */
    bool by_total;      /* functions in order of their inclusive counts */
};

bool report_show(const struct report *report, struct view_request request);

/* Its tables, some of which are exported as CSV too. */
void report_add_regions(const struct document *document, const struct totals *totals);
void report_add_marks(const struct document *document, const struct totals *totals);
void report_add_allocator(const struct document *document, const struct totals *totals);
void report_add_callers(const struct document *document, const struct report *report);
void report_add_processes(const struct document *document, const struct totals *totals);
void report_add_threads(const struct document *document, const struct totals *totals);
void report_add_random(const struct document *document, const struct totals *totals);

/* What only JSON has: the totals by field, the facts and the processes. */
void report_json_add_totals(json_t *data, const struct totals *totals);
void report_json_add_details(json_t *data, const struct totals *totals);
/* The sites, one to a line, each with its stack. `subject` is a struct report. */
void report_json_print_sites(FILE *stream, const void *subject);
/* `total`, `flagged_intervals` and `in_allocator`. */
void json_set_tally(json_t *object, const struct tally *tally);

#endif

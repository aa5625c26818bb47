/* The forms in which `stat` prints a measurement. */
#ifndef TOOLS_PERF_STAT_OUTPUT_H
#define TOOLS_PERF_STAT_OUTPUT_H

#include "tools/perf/measure/measure.h"
#include "tools/render/document.h"

void stat_print_text(const struct measurement *measurement, FILE *stream);
void stat_print_json(const struct measurement *measurement, FILE *stream);
void stat_print_page(const struct measurement *measurement, FILE *stream);

/* For the interval between two snapshots or, if `earlier` is NULL, for the whole run. */
void stat_add_counts(const struct document *document, const struct measurement *measurement,
                     const struct snapshot *earlier, const struct snapshot *later);
void stat_print_csv(const struct measurement *measurement, const struct snapshot *earlier,
                    const struct snapshot *later, void *stream);

/* The program's words, with spaces between them. Free it. */
char *stat_command_line(const struct measurement *measurement);

#endif

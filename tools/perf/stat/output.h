/* The forms in which `stat` prints a measurement. */
#ifndef TOOLS_PERF_STAT_OUTPUT_H
#define TOOLS_PERF_STAT_OUTPUT_H

#include "tools/perf/measure/measure.h"

#include <stdio.h>

void stat_print_text(const struct measurement *measurement, FILE *stream);
void stat_print_json(const struct measurement *measurement, FILE *stream);
void stat_print_page(const struct measurement *measurement, FILE *stream);

/* For measurement.on_interval; the context is the stream. */
void stat_print_csv_interval(const struct measurement *measurement, const struct snapshot *earlier,
                             const struct snapshot *later, void *stream);
void stat_print_csv_total(const struct measurement *measurement, FILE *stream);

/* The program's words, with spaces between them. Free it. */
char *stat_command_line(const struct measurement *measurement);

#endif

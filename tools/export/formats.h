/* A run in the formats of other tools. docs/viewing.md says what each holds. */
#ifndef TOOLS_EXPORT_FORMATS_H
#define TOOLS_EXPORT_FORMATS_H

#include "tools/analysis/samples.h"
#include "tools/analysis/totals.h"

#include <stdio.h>

enum csv_table {
    CSV_RECORDS,
    CSV_REGIONS,
    CSV_ALLOCATOR,
    CSV_SITES,
    CSV_FUNCTIONS,
    CSV_LINES,
    CSV_MODULES,
    CSV_TABLES
};

struct export_request {
    const struct totals *totals; /* names the run and the filter; with the heap for CSV_SITES */
    enum weight weight;          /* for folded stacks */
    enum csv_table table;
    FILE *stream;
};

/* A failure to write is left in the stream's error flag. */
void export_pprof(const struct export_request *request);
void export_callgrind(const struct export_request *request);
void export_folded(const struct export_request *request);
void export_chrome(const struct export_request *request);
void export_csv(const struct export_request *request);
void export_bencher(const struct export_request *request);
void export_github_benchmark(const struct export_request *request);

#endif

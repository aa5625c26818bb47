/* The names of all the addresses in a run, saved so that they outlive the binaries. */
#ifndef TOOLS_READER_TRACE_KEPT_SYMBOLS_H
#define TOOLS_READER_TRACE_KEPT_SYMBOLS_H

#include "tools/base/fields.h"
#include "tools/reader/trace/run.h"

/* Where a run in the folder keeps its symbols. Free it. */
char *kept_symbols_path(struct span folder, uint64_t run_id);

/* Resolves every address of the runs, and gives the contents of a symbol file. Free its data. */
struct buffer kept_symbols_encode(struct run *const *runs, size_t run_count);

#endif

/* The names of a run's frames, saved so that they outlive the binaries. docs/trace-format.md gives
 * the layout. */
#ifndef TOOLS_READER_TRACE_KEPT_SYMBOLS_H
#define TOOLS_READER_TRACE_KEPT_SYMBOLS_H

#include "tools/base/fields.h"
#include "tools/reader/trace/run.h"

#define SYMBOLS_MAGIC "DETSYMS"

/* Where a run in the folder keeps its symbols. Free it. */
char *kept_symbols_path(struct span folder, uint64_t run_id);

/* Resolves every frame of the runs, and gives the contents of a symbol file. Free its data. */
struct buffer kept_symbols_encode(struct run *const *runs, size_t run_count);

/* Gives the catalog's frames their locations. A file that is damaged adds a warning instead. */
void kept_symbols_load(struct catalog *catalog, const struct source *source);

#endif

#ifndef TOOLS_EXPORT_PACK_H
#define TOOLS_EXPORT_PACK_H

#include "tools/reader/trace/run.h"

#include <stdio.h>

/* Writes the runs and their symbols as a pack, byte for byte, damage included. Returns its size,
 * or 0 after printing one line. Errors of the stream are the caller's to check. */
uint64_t pack_write(struct run *const *runs, size_t run_count, FILE *stream);

#endif

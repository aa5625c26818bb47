/* Files that the reader will need for names and that may be gone by then, saved beside the trace.
 * One that cannot be saved costs only those names. */
#ifndef SHIM_TRACE_SAVED_FILE_H
#define SHIM_TRACE_SAVED_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Opens RUN-ID.SUFFIX, to be filled up to `size` and closed. Negative if there is no room, or if
 * it has that size already. Processes may fill one file at once, since they write the same bytes.
 */
int64_t saved_file_open(uint64_t id, const char *suffix, uint64_t size);

/* Bytes that cannot be read end the copy, and cause no fault. */
void saved_file_write(int64_t file, uint64_t offset, const void *bytes, size_t size);

#endif

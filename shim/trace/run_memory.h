/* Memory that all the processes of a run share: a hidden, sparse file in the run's folder. Any of
 * them may be killed at any moment, so nothing in it is guarded by a lock. */
#ifndef SHIM_TRACE_RUN_MEMORY_H
#define SHIM_TRACE_RUN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Maps the run's memory of that name, which starts zeroed. Only the first `ready` bytes may be
 * used at once. NULL if the file cannot be had. */
void *run_memory_map(const char *name, size_t size, size_t ready);

/* The same, but without the file it is memory that only forked children share; or NULL. */
void *run_memory_map_or_own(const char *name, size_t size, size_t ready);

/* Makes the next element of an array usable. False if the disk is full. */
bool run_memory_extend(void *element, size_t size);

#endif

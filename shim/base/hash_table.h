/* uthash on the shim's own memory. A file may define TABLE_ALLOCATE first to use other memory.
 * When memory runs out, an item is not added and its hh.tbl is NULL. */
#ifndef SHIM_BASE_HASH_TABLE_H
#define SHIM_BASE_HASH_TABLE_H

#include "include/detshim_trace.h"
#include "shim/base/memory.h"

#ifndef TABLE_ALLOCATE
#define TABLE_ALLOCATE(size) memory_keep(size)
#endif

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = trace_checksum(key, length))
#define uthash_malloc(size) TABLE_ALLOCATE(size)
/* Bucket arrays double, so those left behind add up to less than the one in use. */
#define uthash_free(memory, size) ((void)0)

#include <uthash.h>

#endif

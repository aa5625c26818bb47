/* A snapshot: the cache's areas in a file, as they lie in memory. Under translate_lock.
 *
 * They refer to each other by offsets, so they need no relocation. The file is read and not mapped:
 * nothing that happens to it afterwards can change the code, and it may lie where execution is
 * forbidden. */
#ifndef SHIM_TRANSLATE_SHARE_SNAPSHOT_H
#define SHIM_TRANSLATE_SHARE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size that the file would have now. */
size_t snapshot_size(void);

bool snapshot_write(int64_t file, uint64_t key);

/* Into an empty cache. False unless the file is whole and has that key; the areas then hold
 * anything, and must be emptied again. */
bool snapshot_read(int64_t file, size_t file_size, uint64_t key);

#endif

/* The folder of snapshots, each of which is named by its key. Under translate_lock.
 *
 * A snapshot is code that will be run, so the folder and the file must be the user's, and closed to
 * everyone else. Processes use the folder at the same time and may be killed, so a file gets its
 * name only once it is whole. */
#ifndef SHIM_TRANSLATE_SHARE_STORE_H
#define SHIM_TRANSLATE_SHARE_STORE_H

#include <stdbool.h>
#include <stdint.h>

enum store_result {
    STORE_CLOSED,   /* the folder is missing, or is not the user's alone */
    STORE_UNKNOWN,  /* no process has asked for this key before; from now on one has */
    STORE_UNUSABLE, /* the areas may hold anything; see snapshot_read */
    STORE_LOADED,
};

enum store_result store_load(const char *folder, uint64_t key);

/* Replaces the key's snapshot, and deletes the oldest others if the folder has grown too large. */
void store_save(const char *folder, uint64_t key);

void store_delete(const char *folder, uint64_t key);

#endif

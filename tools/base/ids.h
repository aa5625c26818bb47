/* Gives each distinct key a number, from 1 in order of arrival. */
#ifndef TOOLS_BASE_IDS_H
#define TOOLS_BASE_IDS_H

#include "tools/base/memory.h"

#include <uthash.h>

/* Up to four numbers or addresses, the rest 0. */
struct id_key {
    uint64_t parts[4];
};

struct id_entry {
    struct id_key key;
    UT_hash_handle hh;
    uint64_t id;
};

/* Starts zeroed. */
struct ids {
    struct id_entry *entries;
    uint64_t count;
};

/* Sets the id, and returns whether the key is new. */
bool ids_add(struct ids *ids, struct id_key key, uint64_t *id);
bool ids_has(const struct ids *ids, struct id_key key);
void ids_free(struct ids *ids);

#endif

#include "tools/base/ids.h"

bool ids_add(struct ids *ids, struct id_key key, uint64_t *id)
{
    struct id_entry *entry;
    HASH_FIND(hh, ids->entries, &key, sizeof key, entry);
    const bool is_new = !entry;
    if (is_new) {
        entry = xmalloc(sizeof *entry);
        *entry = (struct id_entry){.key = key, .id = ++ids->count};
        HASH_ADD(hh, ids->entries, key, sizeof key, entry);
    }
    *id = entry->id;
    return is_new;
}

bool ids_has(const struct ids *ids, struct id_key key)
{
    struct id_entry *entry;
    HASH_FIND(hh, ids->entries, &key, sizeof key, entry);
    return entry != NULL;
}

void ids_free(struct ids *ids)
{
    struct id_entry *entry = ids->entries;
    HASH_CLEAR(hh, ids->entries);
    while (entry) {
        struct id_entry *const next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

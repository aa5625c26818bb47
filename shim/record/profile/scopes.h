/* A scope is one thread with one set of open regions. Every count of the profile belongs to a
 * scope, which is how the reader can choose by thread and by region. */
#ifndef SHIM_RECORD_PROFILE_SCOPES_H
#define SHIM_RECORD_PROFILE_SCOPES_H

#include "shim/base/pair_map.h"
#include "shim/trace/definitions.h"

struct scope {
    struct scope *outer;
    struct name *region; /* NULL if `outer` is */
    uint32_t id;
    struct node *root; /* of its call tree, once it has one */
};

struct open_scope {
    struct name *region;
    struct scope *before;
};

/* Starts zeroed. */
struct scopes {
    struct scope *current;
    uint32_t stream;
    struct pair_map inner; /* by outer scope and region */
    struct open_scope *open;
    size_t depth;
    size_t capacity;
};

/* For a new file. */
void scopes_restart(void);

/* Starts with no region open. False without memory. */
bool scopes_begin_thread(struct scopes *scopes, uint32_t stream);

/* Follows a marker as the reader does: an end also ends the regions inside its own, and an end
 * without a beginning does nothing. */
void scopes_follow(struct scopes *scopes, enum trace_tag edge, struct name *region);

#endif

/* An image's profile, as counts by address. */
#ifndef TOOLS_READER_TRACE_RECORDED_PROFILE_H
#define TOOLS_READER_TRACE_RECORDED_PROFILE_H

#include "tools/reader/trace/image.h"

/* An address in the program. Generated code has a module with no path, and its absolute address. */
struct code_address {
    struct module *module;
    uint64_t offset; /* less the load bias, as in struct frame_key */
};

struct instruction_count {
    struct code_address address; /* of the instruction's first byte */
    uint64_t count;              /* never 0 */
};

enum { NO_PARENT = UINT32_MAX };

/* One call path: its parent's path, then one function. */
struct path_node {
    uint32_t parent;           /* an index below the node's own, or NO_PARENT */
    bool jumped;               /* entered by a jump: a tail call, or a part such as f.cold */
    struct code_address entry; /* where the function was entered; any address in it names it */
    uint64_t calls;
    uint64_t self;
    uint64_t pruned; /* instructions in callees whose nodes were removed to bound the tree */
};

/* What the removed nodes would have added to a function's calls and inclusive count. */
struct pruned_function {
    bool jumped;
    bool entered_module; /* it may have been the first of its module on a path that was removed */
    struct code_address entry;
    uint64_t calls;
    uint64_t total;
};

/* What one thread ran while one set of regions was open. Scopes do not overlap: add them up. */
struct profile_scope {
    const struct thread *thread;
    const struct profile_scope *outer; /* NULL outside every region */
    const struct name *region;         /* the one that it has beyond `outer`; NULL with it */
    struct instruction_count
        *instructions; /* each address once; a module's are adjacent and ascend */
    size_t instruction_count;
    struct path_node *paths; /* none with `lines` */
    size_t path_count;
    struct pruned_function *pruned; /* not empty only if the tree reached its bound */
    size_t pruned_count;
};

struct recorded_profile {
    struct profile_scope *scopes;
    size_t scope_count;
};

/* Empty for an image without a profile. Damage is noted in the image, as for records. */
struct recorded_profile recorded_profile_read(struct image *image);
void recorded_profile_free(struct recorded_profile *profile);

#endif

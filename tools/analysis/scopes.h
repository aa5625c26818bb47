/* The scopes of a recorded profile, filtered and with their addresses looked up. A scope is what
 * one thread ran while one set of regions was open. */
#ifndef TOOLS_ANALYSIS_SCOPES_H
#define TOOLS_ANALYSIS_SCOPES_H

#include "tools/analysis/filter.h"
#include "tools/reader/symbols/places.h"
#include "tools/reader/trace/recorded_profile.h"
#include "tools/reader/trace/run.h"

/* One call path: its parent's path, then one function. */
struct call_node {
    const struct function *function;
    uint32_t parent; /* an earlier node's index, or NO_PARENT */
    bool selected;   /* the filter's module is on the path, or there is no such filter */
    bool recursive;  /* a selected ancestor has the same function, so its total includes this one */
    uint64_t calls;
    uint64_t self;
    uint64_t pruned; /* in callees whose nodes were removed to bound the tree */
    uint64_t total;  /* self and pruned, with those of all descendants */
};

struct call_tree {
    struct call_node *nodes; /* free them */
    size_t count;
};

/* A jump between the parts of one function, such as to f.cold, is no call and makes no node. */
struct call_tree call_tree_build(const struct profile_scope *scope, const struct filter *filter);

/* Takes `visit` through the scopes that the filter's process, thread and region select. */
void scopes_visit(const struct run *run, const struct filter *filter,
                  void (*visit)(void *context, const struct profile_scope *scope), void *context);

/* Neighbouring instructions with one function and line. */
struct counted_place {
    struct place place;
    uint64_t count;
    uint64_t size; /* how many instructions they are */
};

/* The next of the scope's instructions in the filter's module, or false. `cursor` starts at 0. */
bool scope_next_place(const struct profile_scope *scope, const struct filter *filter,
                      size_t *cursor, struct counted_place *next);

#endif

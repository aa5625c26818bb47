/* A thread's tree of call paths, with one root for each scope.
 *
 * Recursion would make it as deep as the stack, so a call may lead back to a node on its own path.
 * It does so only if no function would leave the path by that: in a -> b -> a -> b the second b is
 * the first, but the second a is a node of its own, or b would not pay for it. So a function's
 * inclusive count, the sum of the subtrees of its outermost nodes, is exact.
 *
 * When the tree reaches its bound, its lightest subtrees are removed. Their instructions stay with
 * their callers, and their calls and inclusive counts with their functions. */
#ifndef SHIM_RECORD_PROFILE_CALL_TREE_H
#define SHIM_RECORD_PROFILE_CALL_TREE_H

#include "shim/record/profile/functions.h"
#include "shim/record/profile/rows.h"
#include "shim/record/profile/scopes.h"

struct node {
    struct trace_profile_row *row;
    struct profiled_function *function; /* for a root, a hidden one that holds no address */
    struct scope *scope;
    struct node *parent; /* NULL for a root */
    struct node *first_child;
    struct node *sibling; /* or the next free node */
    union {
        struct node *twin; /* the same path in some other scope, or NULL */
        uint64_t total;    /* only while the tree is pruned */
    };
    uint32_t row_id;
    uint32_t depth : 29;
    bool jumped : 1;
    bool repeats : 1; /* its function is also further up its path */
    bool kept : 1;    /* only while the tree is pruned */
};

enum shortcut_flag {
    SHORTCUT_CALLS = 1,   /* `to` has one call more */
    SHORTCUT_SIBLING = 2, /* `to` takes the place of `from` */
    SHORTCUT_FLAGS = 3,
};

/* Where a call or a jump from a node has led before. */
struct shortcut {
    const struct node *from;
    uintptr_t key; /* shortcut_key, and enum shortcut_flag */
    struct node *to;
    struct trace_profile_row *row; /* of `to` */
};

/* Starts zeroed, but for `rows`. */
struct call_tree {
    struct rows *rows;
    struct functions functions;
    struct shortcut *shortcuts; /* a direct-mapped cache */
    size_t shortcut_count;
    struct pair_map further_children; /* by parent, and function with `jumped` */
    struct pair_map pruned;           /* rows, by scope, and function with `jumped` */
    struct node **nodes;              /* each after its parent */
    size_t count;
    size_t capacity;
    size_t bound;
    struct node *free;
    struct node *marked; /* the functions on its path have `on_path` set */
    struct node **path;  /* room to hold one */
    size_t path_capacity;
};

static inline uintptr_t shortcut_key(uintptr_t target, bool by_jump)
{
    return (2 * target + by_jump) * (SHORTCUT_FLAGS + 1);
}

static inline bool shortcut_is(const struct shortcut *shortcut, const struct node *from,
                               uintptr_t key)
{
    return shortcut->from == from && shortcut->key - key <= SHORTCUT_FLAGS;
}

/* The one place where it can be. It may hold another. */
static inline struct shortcut *call_tree_shortcut(const struct call_tree *tree,
                                                  const struct node *from, uintptr_t key)
{
    return &tree->shortcuts[((uintptr_t)from / sizeof *from +
                             (key * UINT64_C(0x9e3779b97f4a7c15) >> 40)) &
                            (tree->shortcut_count - 1)];
}

/* Where a function runs when `parent` enters it. That is `parent` itself for a hidden function, and
 * without memory. */
struct node *call_tree_enter(struct call_tree *tree, struct node *parent,
                             struct profiled_function *function, bool jumped);
/* The same path in another scope. */
struct node *call_tree_move(struct call_tree *tree, struct node *node, struct scope *scope);

/* NULL without memory. */
struct node *call_tree_root(struct call_tree *tree, struct scope *scope);

/* Pruning spares the nodes that were passed to call_tree_keep just before, and their paths. */
static inline bool call_tree_is_full(const struct call_tree *tree)
{
    return tree->count >= tree->bound;
}

static inline void call_tree_keep(struct node *node)
{
    node->kept = true;
}

void call_tree_prune(struct call_tree *tree);

/* A module has gone, so an address may have come to mean another function. */
void call_tree_forget_targets(struct call_tree *tree);

/* For a new thread. The rows stay as they are. False without memory. */
bool call_tree_clear(struct call_tree *tree);

/* In the child of a fork: the nodes stay as paths, but their rows are the parent's. */
void call_tree_abandon_rows(struct call_tree *tree);

#endif

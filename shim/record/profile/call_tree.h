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

#include "shim/record/profile/edges.h"
#include "shim/record/profile/functions.h"
#include "shim/record/profile/rows.h"
#include "shim/record/profile/scopes.h"

/* A tally is the instructions plus this for each call, so that one addition raises both. */
#define TALLY_CALL (UINT64_C(1) << 32)

enum { NODE_DEPTH_BITS = 26, NODE_DEPTH_LIMIT = 1 << NODE_DEPTH_BITS };

struct node_traits {
    uint32_t depth : NODE_DEPTH_BITS;
    bool forwards : 1; /* as its function does */
    bool jumped : 1;
    bool enters_module : 1; /* it may be the first of its module on its path */
    bool repeats : 1;       /* its function is also further up its path */
    bool pinned : 1;        /* it is never pruned */
    bool kept : 1;          /* only while the tree is pruned */
};

/* It fills two cache lines, the second with edges. */
struct __attribute__((aligned(128))) node {
    struct trace_profile_row *row;
    /* For a root, a hidden one that holds no address. NULL in a free node. */
    struct profiled_function *function;
    struct scope *scope;
    struct node *parent; /* NULL for a root */
    struct node *twin;   /* the same path in some other scope, or NULL */
    union {
        /* Not yet in its row, which would be one more cache line for each call to touch. Unless it
         * is zero, the node is in the tree's list of unsettled ones. */
        uint64_t tally;
        uint64_t total; /* of its subtree, only while the tree is pruned */
    };
    uint32_t row_id;
    struct node_traits traits;
    struct node_edges edges;
};

/* A node has an edge to each child, and shortcuts: edges to where a call or a jump from it has led
 * before. For most children one edge is both. */
enum edge_kind {
    EDGE_CALL,
    EDGE_CALL_OF_HIDDEN, /* to the node itself */
    /* These two lead to a child, or from a function that forwards to what takes its place. */
    EDGE_TAIL_CALL,
    EDGE_JUMP,  /* which is not counted as a call */
    EDGE_CHILD, /* by its function and `jumped`, in place of a target */
};

static inline uintptr_t edge_key(enum edge_kind kind, uintptr_t target)
{
    return target ^ (uintptr_t)kind << 59;
}

struct node_batch {
    struct node *first;
    struct node *end;
};

/* Starts zeroed, but for `rows`. */
struct call_tree {
    struct rows *rows;
    struct functions functions;
    struct edges edges;
    struct pair_map pruned; /* rows, by scope, and function with `jumped` */
    struct node **nodes;    /* each after its parent */
    size_t count;
    size_t capacity;
    size_t bound;
    struct node **unsettled;
    size_t unsettled_count;
    size_t unsettled_capacity;  /* enough for all nodes */
    struct node_batch *batches; /* of all nodes, free or not */
    size_t batch_count;
    size_t batch_capacity;
    struct node_batch unsearched; /* the rest of the batch in which free nodes are being sought */
    size_t next_batch;
    size_t pinned_plugin_entries;
    struct node *marked; /* the functions on its path have `on_path` set */
    struct node **path;  /* room to hold one */
    size_t path_capacity;
};

/* The instructions in its tally must stay below TALLY_CALL until the tree is next settled. */
static inline void call_tree_charge(struct call_tree *tree, struct node *node, uint64_t tally)
{
    if (UNLIKELY(!node->tally)) {
        tree->unsettled[tree->unsettled_count] = node;
        tree->unsettled_count += tally != 0;
    }
    node->tally += tally;
}

/* Brings the rows of the nodes that were charged up to date. */
void call_tree_settle(struct call_tree *tree);

void call_tree_add_edge(struct call_tree *tree, struct node *from, uintptr_t key, struct node *to);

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
    node->traits.kept = true;
}

void call_tree_prune(struct call_tree *tree);

static inline bool call_tree_has_too_many_edges(const struct call_tree *tree)
{
    return tree->edges.used >= 32 * tree->bound;
}

/* Drops the shortcuts. When a module has gone, an address may come to mean another function. */
void call_tree_forget_targets(struct call_tree *tree);

/* For a new thread. The rows stay as they are. False without memory. */
bool call_tree_clear(struct call_tree *tree);

/* In the child of a fork: the nodes stay as paths, but their rows are the parent's. */
void call_tree_abandon_rows(struct call_tree *tree);

#endif

#include "shim/record/profile/call_tree.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"

#include <string.h>

#ifndef CALL_TREE_BOUND
#define CALL_TREE_BOUND (1 << 16)
#endif

/* Totals are sorted into classes that are a quarter of a power of two wide. */
enum { WEIGHT_CLASSES = 4 * 65 };
/* How many nodes a pass over all of them asks for in advance. */
enum { LOOK_AHEAD = 12 };

/* Costs the distance between the two nodes, which is small from one new node to the next. */
static void mark_path(struct call_tree *tree, struct node *node)
{
    struct node *old = tree->marked;
    tree->marked = node;
    while (old != node) {
        if (old && (!node || old->depth >= node->depth)) {
            old->function->on_path -= old->parent != NULL;
            old = old->parent;
        } else {
            node->function->on_path += node->parent != NULL;
            node = node->parent;
        }
    }
}

/* In the order of their addresses, so that the nodes of a path that are made together lie together,
 * and their rows too. */
static void list_free_nodes(struct call_tree *tree, size_t first_batch)
{
    struct node **link = &tree->free;
    for (const struct node_batch *batch = tree->batches + first_batch;
         batch < tree->batches + tree->batch_count; batch++) {
        for (struct node *node = batch->nodes; node < batch->nodes + batch->count; node++) {
            if (!node->function) {
                *link = node;
                link = &node->parent;
            }
        }
    }
    *link = NULL;
}

static bool add_batch(struct call_tree *tree)
{
    enum { FEW = 31, MANY = 4096, HUGE_PAGE_FULL = (2 << 20) / sizeof(struct node) - 1 };
    const size_t count = tree->count < MANY ? FEW + tree->count / 4 : HUGE_PAGE_FULL;
    if (tree->batch_count == tree->batch_capacity &&
        !MEMORY_DOUBLE(tree->batches, tree->batch_capacity))
        return false;
    const uintptr_t memory = (uintptr_t)memory_keep((count + 1) * sizeof(struct node));
    if (!memory)
        return false;
    tree->batches[tree->batch_count++] =
        (struct node_batch){(struct node *)round_up(memory, sizeof(struct node)), count};
    list_free_nodes(tree, tree->batch_count - 1);
    return true;
}

/* A free node keeps its row, for the next node to use. */
static struct node *add_node(struct call_tree *tree, struct profiled_function *function,
                             struct scope *scope)
{
    if ((!tree->free && !add_batch(tree)) ||
        (tree->count == tree->capacity && !MEMORY_DOUBLE(tree->nodes, tree->capacity)) ||
        (tree->count == tree->unsettled_capacity &&
         !MEMORY_DOUBLE(tree->unsettled, tree->unsettled_capacity))) {
        rows_note_no_memory();
        return NULL;
    }
    struct node *const node = tree->free;
    tree->free = node->parent;
    if (tree->free) {
        __builtin_prefetch(tree->free->parent);
        __builtin_prefetch(tree->free->edges.own);
        __builtin_prefetch(tree->free->row);
    }
    *node = (struct node){node->row_id ? node->row : rows_stand_in().data, function, scope,
                          .row_id = node->row_id};
    edges_start(&node->edges);
    return tree->nodes[tree->count++] = node;
}

struct node *call_tree_root(struct call_tree *tree, struct scope *scope)
{
    static struct profiled_function nowhere = {.hidden = true};
    if (!scope->root && (scope->root = add_node(tree, &nowhere, scope))) {
        scope->root->row = rows_stand_in().data;
        scope->root->row_id = 0;
    }
    return scope->root;
}

static uintptr_t key_of(const struct profiled_function *function, bool jumped)
{
    return (uintptr_t)function | jumped;
}

/* A call of a function's entry is sure to mean that function only while its module is loaded. */
static uintptr_t key_of_child(const struct profiled_function *function, bool jumped)
{
    const struct module *const module = function->extent.module;
    return !jumped && module && !module->unloaded ? edge_key(EDGE_CALL, function->entry)
                                                  : edge_key(EDGE_CHILD, key_of(function, jumped));
}

void call_tree_add_edge(struct call_tree *tree, struct node *from, uintptr_t key, struct node *to)
{
    if (!edges_set(&tree->edges, &from->edges, (struct edge){key, to}))
        rows_note_no_memory();
}

static void forget_shortcuts(struct call_tree *tree)
{
    edges_clear(&tree->edges);
    for (size_t index = 0; index < tree->count; index++) {
        struct node *const node = tree->nodes[index];
        edges_start(&node->edges);
        if (node->parent)
            call_tree_add_edge(tree, node->parent, key_of_child(node->function, node->jumped),
                               node);
    }
}

static struct node *child_of(struct call_tree *tree, struct node *parent,
                             struct profiled_function *function, bool jumped)
{
    const uintptr_t key = key_of_child(function, jumped);
    struct node *const known = edges_find(tree->edges.items, &parent->edges, key);
    if (known && known->function == function)
        return known;
    mark_path(tree, parent);
    struct node *const node = add_node(tree, function, parent->scope);
    if (!node)
        return parent;
    node->parent = parent;
    node->depth = parent->depth;
    node->depth++;
    node->jumped = jumped;
    node->forwards = function->forwards;
    node->in_plugin = function->extent.module && function->extent.module->plugin;
    node->leaves_module =
        !parent->parent || parent->function->extent.module != function->extent.module;
    node->repeats = function->on_path;
    call_tree_add_edge(tree, parent, key, node);
    const struct trace_profile_row row = {parent->scope->id,
                                          jumped ? TRACE_ROW_JUMPED_PATH : TRACE_ROW_PATH,
                                          function_frame(function), .link = parent->row_id};
    if (node->row_id) {
        *node->row = row;
    } else {
        const struct row added = rows_add(tree->rows, row);
        node->row = added.data;
        node->row_id = added.id;
    }
    return node;
}

struct node *call_tree_enter(struct call_tree *tree, struct node *parent,
                             struct profiled_function *function, bool jumped)
{
    if (!function)
        rows_note_no_memory();
    if (!function || function->hidden)
        return parent;
    struct node *same = parent;
    while (same->function != function && same->repeats)
        same = same->parent;
    return same->function == function ? same : child_of(tree, parent, function, jumped);
}

struct node *call_tree_move(struct call_tree *tree, struct node *node, struct scope *scope)
{
    size_t length = 0;
    struct node *above = node;
    for (; above->parent && !(above->twin && above->twin->scope == scope); above = above->parent) {
        if (length == tree->path_capacity && !MEMORY_DOUBLE(tree->path, tree->path_capacity))
            break;
        tree->path[length++] = above;
    }
    struct node *moved =
        above->twin && above->twin->scope == scope ? above->twin : call_tree_root(tree, scope);
    if (!moved)
        return node;
    while (length-- > 0) {
        struct node *const original = tree->path[length];
        moved = original->twin = child_of(tree, moved, original->function, original->jumped);
        moved->twin = original;
    }
    return moved;
}

/* Returns a node of a list, and fetches what a pass will need of the later ones. */
static inline struct node *visit(struct node *const *nodes, size_t index, size_t count)
{
    if (index + 2 * (size_t)LOOK_AHEAD < count) {
        __builtin_prefetch(nodes[index + 2 * (size_t)LOOK_AHEAD]);
        __builtin_prefetch(nodes[index + LOOK_AHEAD]->row);
    }
    return nodes[index];
}

void call_tree_settle(struct call_tree *tree)
{
    for (size_t index = 0; index < tree->unsettled_count; index++) {
        struct node *const node = visit(tree->unsettled, index, tree->unsettled_count);
        node->row->count += node->tally % TALLY_CALL;
        node->row->calls += node->tally / TALLY_CALL;
        node->tally = 0;
    }
    tree->unsettled_count = 0;
}

static uint32_t weight_class(uint64_t total)
{
    const uint32_t bits = total ? 64 - (uint32_t)__builtin_clzll(total) : 0;
    return 4 * bits + (bits > 2 ? (uint32_t)(total >> (bits - 3)) % 4 : 0);
}

/* Whether no caller on the node's path may be in its module. Only for a plugin is the path
 * searched. */
static bool enters_module(const struct node *node)
{
    if (!node->in_plugin)
        return node->leaves_module;
    const struct module *const module = node->function->extent.module;
    const struct node *caller = node->parent;
    while (caller->parent && caller->function->extent.module != module)
        caller = caller->parent;
    return !caller->parent;
}

/* Sums each subtree, and returns the lightest class that may stay if three quarters of the bound
 * are to be free. */
static uint32_t weigh(struct call_tree *tree)
{
    uint32_t nodes_in_class[WEIGHT_CLASSES] = {0};
    size_t plugin_entries = 0;
    for (size_t index = 0; index < tree->count; index++) {
        struct node *const node = visit(tree->nodes, index, tree->count);
        node->total = node->row_id ? node->row->count + node->row->pruned : 0;
        /* With these, what a plugin costs with all that it calls stays exact. */
        if (node->in_plugin && plugin_entries < CALL_TREE_BOUND / 16 && enters_module(node)) {
            node->kept = true;
            plugin_entries++;
        }
    }
    for (size_t index = tree->count; index-- > 0;) {
        struct node *const node = tree->nodes[index];
        __builtin_prefetch(tree->nodes[index < LOOK_AHEAD ? 0 : index - LOOK_AHEAD]);
        nodes_in_class[weight_class(node->total)]++;
        node->kept |= node->depth <= 1;
        if (node->parent) {
            node->parent->total += node->total;
            node->parent->kept |= node->kept;
        }
    }
    uint32_t lightest = WEIGHT_CLASSES;
    for (size_t staying = 0;
         lightest > 0 && (staying += nodes_in_class[lightest - 1]) <= CALL_TREE_BOUND / 4;)
        lightest--;
    return lightest;
}

static inline void prefetch_credit(const struct call_tree *tree, const struct node *node)
{
    pair_map_prefetch(&tree->pruned, (uintptr_t)node->scope, key_of(node->function, node->jumped));
}

static void credit_function(struct call_tree *tree, const struct node *node)
{
    struct pair_entry *const entry =
        pair_map_put(&tree->pruned, (uintptr_t)node->scope, key_of(node->function, node->jumped));
    if (!entry) {
        rows_note_no_memory();
        return;
    }
    if (!entry->pointer) {
        const struct trace_profile_row first = {
            node->scope->id, node->jumped ? TRACE_ROW_JUMPED_PRUNED : TRACE_ROW_PRUNED,
            .subject = node->row->subject};
        entry->pointer = rows_add(tree->rows, first).data;
    }
    struct trace_profile_row *const row = entry->pointer;
    row->link |= enters_module(node);
    row->calls += node->row->calls;
    row->count += node->repeats ? 0 : node->total;
}

static void free_nodes_from(struct call_tree *tree, size_t first)
{
    while (tree->count > first)
        tree->nodes[--tree->count]->function = NULL;
    list_free_nodes(tree, 0);
}

static void remove_node(struct call_tree *tree, struct node *node)
{
    if (node->row_id) {
        credit_function(tree, node);
        *node->row = (struct trace_profile_row){0};
        if (node->parent->kept)
            node->parent->row->pruned += node->total;
    }
}

void call_tree_prune(struct call_tree *tree)
{
    call_tree_settle(tree);
    mark_path(tree, NULL);
    const uint32_t lightest = weigh(tree);
    size_t staying = 0;
    for (size_t index = 0; index < tree->count; index++) {
        struct node *const node = visit(tree->nodes, index, tree->count);
        if (index + LOOK_AHEAD < tree->count)
            prefetch_credit(tree, tree->nodes[index + LOOK_AHEAD]);
        node->kept |= weight_class(node->total) >= lightest;
        ASSERT(!node->kept || !node->parent || node->parent->kept);
        if (node->kept) {
            tree->nodes[index] = tree->nodes[staying];
            tree->nodes[staying++] = node;
        } else {
            remove_node(tree, node);
        }
    }
    for (size_t index = 0; index < staying; index++) {
        tree->nodes[index]->kept = false;
        tree->nodes[index]->twin = NULL;
    }
    free_nodes_from(tree, staying);
    forget_shortcuts(tree);
    tree->bound = 2 * staying > CALL_TREE_BOUND ? 2 * staying : CALL_TREE_BOUND;
}

void call_tree_forget_targets(struct call_tree *tree)
{
    pair_map_clear(&tree->functions.by_target);
    forget_shortcuts(tree);
}

void call_tree_abandon_rows(struct call_tree *tree)
{
    for (size_t index = 0; index < tree->count; index++) {
        tree->nodes[index]->row = rows_stand_in().data;
        tree->nodes[index]->row_id = 0;
    }
    for (struct node *node = tree->free; node; node = node->parent)
        node->row_id = 0;
    pair_map_clear(&tree->pruned);
    call_tree_settle(tree);
}

bool call_tree_clear(struct call_tree *tree)
{
    mark_path(tree, NULL);
    call_tree_abandon_rows(tree);
    free_nodes_from(tree, 0);
    tree->bound = CALL_TREE_BOUND;
    return edges_clear(&tree->edges);
}

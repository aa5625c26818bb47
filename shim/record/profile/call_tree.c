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
enum { LOOK_AHEAD = 16 };

/* Costs the distance between the two nodes, which is small from one new node to the next. */
static void mark_path(struct call_tree *tree, struct node *node)
{
    struct node *old = tree->marked;
    tree->marked = node;
    while (old != node) {
        if (old && (!node || old->traits.depth >= node->traits.depth)) {
            old->function->on_path -= old->parent != NULL;
            old = old->parent;
        } else {
            node->function->on_path += node->parent != NULL;
            node = node->parent;
        }
    }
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
    struct node *const first = (struct node *)round_up(memory, sizeof *first);
    tree->batches[tree->batch_count++] = (struct node_batch){first, first + count};
    return true;
}

/* In the order of their addresses, so that the nodes of a path that are made together lie together,
 * and their rows too. NULL without memory. */
static struct node *find_free_node(struct call_tree *tree)
{
    for (struct node_batch *const rest = &tree->unsearched;;) {
        if (rest->first == rest->end) {
            if (tree->next_batch == tree->batch_count && !add_batch(tree))
                return NULL;
            *rest = tree->batches[tree->next_batch++];
        }
        struct node *const node = rest->first++;
        if (rest->end - node > LOOK_AHEAD) {
            __builtin_prefetch(node + LOOK_AHEAD);
            __builtin_prefetch(node[LOOK_AHEAD].edges.own);
            __builtin_prefetch(node[LOOK_AHEAD / 2].row);
        }
        if (!node->function)
            return node;
    }
}

static void search_from_start(struct call_tree *tree)
{
    tree->unsearched = (struct node_batch){0};
    tree->next_batch = 0;
}

/* A free node keeps its row, for the next node to use. */
static struct node *add_node(struct call_tree *tree, struct profiled_function *function,
                             struct scope *scope)
{
    struct node *node = NULL;
    if ((tree->count == tree->capacity && !MEMORY_DOUBLE(tree->nodes, tree->capacity)) ||
        (tree->count == tree->unsettled_capacity &&
         !MEMORY_DOUBLE(tree->unsettled, tree->unsettled_capacity)) ||
        !(node = find_free_node(tree))) {
        rows_note_no_memory();
        return NULL;
    }
    node->function = function;
    node->scope = scope;
    node->parent = node->twin = NULL;
    node->tally = 0;
    edges_start(&node->edges);
    return tree->nodes[tree->count++] = node;
}

struct node *call_tree_root(struct call_tree *tree, struct scope *scope)
{
    static struct profiled_function nowhere = {.hidden = true};
    if (!scope->root && (scope->root = add_node(tree, &nowhere, scope))) {
        scope->root->row = rows_stand_in().data;
        scope->root->row_id = 0;
        scope->root->traits = (struct node_traits){.pinned = true};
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
            call_tree_add_edge(tree, node->parent,
                               key_of_child(node->function, node->traits.jumped), node);
    }
}

/* Only for a plugin is the whole path searched. */
static bool enters_module(const struct node *caller, const struct module *module)
{
    while (module && module->plugin && caller->parent && caller->function->extent.module != module)
        caller = caller->parent;
    return !caller->parent || caller->function->extent.module != module;
}

/* With the calls into it, what a plugin costs with all that it calls stays exact. */
static bool pin_entry(struct call_tree *tree, const struct module *module)
{
    if (!module || !module->plugin || tree->pinned_plugin_entries == CALL_TREE_BOUND / 16)
        return false;
    tree->pinned_plugin_entries++;
    return true;
}

static void give_row(struct call_tree *tree, struct node *node)
{
    const uint32_t frame = function_frame(node->function);
    if (!node->row_id) {
        const struct row added = rows_add(tree->rows, (struct trace_profile_row){0});
        node->row = added.data;
        node->row_id = added.id;
    }
    *node->row = (struct trace_profile_row){
        node->scope->id, node->traits.jumped ? TRACE_ROW_JUMPED_PATH : TRACE_ROW_PATH, frame,
        .link = node->parent->row_id};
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
    const bool enters = enters_module(parent, function->extent.module);
    node->traits = (struct node_traits){
        .depth = (parent->traits.depth + 1U) % NODE_DEPTH_LIMIT,
        .forwards = function->forwards,
        .jumped = jumped,
        .enters_module = enters,
        .repeats = function->on_path,
        .pinned = (enters && pin_entry(tree, function->extent.module)) || !parent->parent,
    };
    call_tree_add_edge(tree, parent, key, node);
    give_row(tree, node);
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
    while (same->function != function && same->traits.repeats)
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
        moved = original->twin = child_of(tree, moved, original->function, original->traits.jumped);
        moved->twin = original;
    }
    return moved;
}

/* For a pass over a list: asks for the node two strides on, and for the row of the one between. */
static ALWAYS_INLINE void fetch_ahead(struct node *const *place, ptrdiff_t stride)
{
    __builtin_prefetch(place[2 * stride]);
    __builtin_prefetch(place[stride]->row);
}

static inline struct node *visit(struct node *const *nodes, size_t index, size_t count)
{
    if (index + 2 * (size_t)LOOK_AHEAD < count)
        fetch_ahead(nodes + index, LOOK_AHEAD);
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

/* Sums each subtree, and returns the lightest class that may stay if three quarters of the bound
 * are to be free. */
static uint32_t weigh(struct call_tree *tree)
{
    uint32_t nodes_in_class[WEIGHT_CLASSES] = {0};
    for (size_t index = tree->count; index-- > 0;) {
        struct node *const node = tree->nodes[index];
        if (index >= 2 * (size_t)LOOK_AHEAD)
            fetch_ahead(tree->nodes + index, -LOOK_AHEAD);
        node->total += node->row_id ? node->row->count + node->row->pruned : 0;
        nodes_in_class[weight_class(node->total)]++;
        node->traits.kept |= node->traits.pinned;
        if (node->parent) {
            node->parent->total += node->total;
            node->parent->traits.kept |= node->traits.kept;
        }
    }
    uint32_t lightest = WEIGHT_CLASSES;
    for (size_t staying = 0;
         lightest > 0 && (staying += nodes_in_class[lightest - 1]) <= CALL_TREE_BOUND / 4;)
        lightest--;
    return lightest;
}

static ALWAYS_INLINE void prefetch_credit(const struct call_tree *tree, const struct node *node)
{
    pair_map_prefetch(&tree->pruned, (uintptr_t)node->scope,
                      key_of(node->function, node->traits.jumped));
}

static void credit_function(struct call_tree *tree, const struct node *node)
{
    struct pair_entry *const entry = pair_map_put(&tree->pruned, (uintptr_t)node->scope,
                                                  key_of(node->function, node->traits.jumped));
    if (!entry) {
        rows_note_no_memory();
        return;
    }
    if (!entry->pointer) {
        const struct trace_profile_row first = {
            node->scope->id, node->traits.jumped ? TRACE_ROW_JUMPED_PRUNED : TRACE_ROW_PRUNED,
            .subject = node->row->subject};
        entry->pointer = rows_add(tree->rows, first).data;
    }
    struct trace_profile_row *const row = entry->pointer;
    row->link |= node->traits.enters_module;
    row->calls += node->row->calls;
    row->count += node->traits.repeats ? 0 : node->total;
}

static void remove_node(struct call_tree *tree, struct node *node)
{
    if (node->row_id) {
        credit_function(tree, node);
        *node->row = (struct trace_profile_row){0};
        if (node->parent->traits.kept)
            node->parent->row->pruned += node->total;
    }
    node->function = NULL;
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
        node->traits.kept |= weight_class(node->total) >= lightest;
        ASSERT(!node->traits.kept || !node->parent || node->parent->traits.kept);
        if (node->traits.kept)
            tree->nodes[staying++] = node;
        else
            remove_node(tree, node);
    }
    tree->count = staying;
    for (size_t index = 0; index < staying; index++) {
        tree->nodes[index]->traits.kept = false;
        tree->nodes[index]->twin = NULL;
        tree->nodes[index]->tally = 0;
    }
    search_from_start(tree);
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
    for (size_t index = 0; index < tree->batch_count; index++) {
        for (struct node *node = tree->batches[index].first; node < tree->batches[index].end;
             node++) {
            node->row = rows_stand_in().data;
            node->row_id = 0;
        }
    }
    pair_map_clear(&tree->pruned);
    call_tree_settle(tree);
}

bool call_tree_clear(struct call_tree *tree)
{
    mark_path(tree, NULL);
    call_tree_abandon_rows(tree);
    while (tree->count)
        tree->nodes[--tree->count]->function = NULL;
    search_from_start(tree);
    tree->pinned_plugin_entries = 0;
    tree->bound = CALL_TREE_BOUND;
    return edges_clear(&tree->edges);
}

#include "shim/record/profile/call_tree.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"

#include <string.h>

#ifndef CALL_TREE_BOUND
#define CALL_TREE_BOUND (1 << 16)
#endif

/* Totals are sorted into classes that are a quarter of a power of two wide. */
enum { WEIGHT_CLASSES = 4 * 65 };
enum { MOST_SHORTCUTS = 1 << 14, LISTED_CHILDREN = 3 };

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

static void forget_shortcuts(struct call_tree *tree)
{
    memset(tree->shortcuts, 0, tree->shortcut_count * sizeof *tree->shortcuts);
}

/* Nodes are made in batches, so that each fills one cache line. */
static bool add_free_nodes(struct call_tree *tree)
{
    enum { BATCH = 63 };
    const uintptr_t memory = (uintptr_t)memory_keep((BATCH + 1) * sizeof(struct node));
    struct node *const nodes = (struct node *)round_up(memory, sizeof *nodes);
    for (size_t index = BATCH; memory && index-- > 0;) {
        nodes[index].sibling = tree->free;
        tree->free = &nodes[index];
    }
    return memory;
}

/* A free node keeps its row, for the next node to use. */
static struct node *add_node(struct call_tree *tree, struct node contents)
{
    if ((!tree->free && !add_free_nodes(tree)) ||
        (tree->count == tree->capacity && !MEMORY_DOUBLE(tree->nodes, tree->capacity))) {
        rows_note_no_memory();
        return NULL;
    }
    if (tree->count > tree->shortcut_count / 2 && tree->shortcut_count < MOST_SHORTCUTS)
        MEMORY_DOUBLE(tree->shortcuts, tree->shortcut_count);
    struct node *const node = tree->free;
    tree->free = node->sibling;
    __builtin_prefetch(tree->free);
    contents.row = node->row_id ? node->row : rows_stand_in().data;
    contents.row_id = node->row_id;
    *node = contents;
    return tree->nodes[tree->count++] = node;
}

struct node *call_tree_root(struct call_tree *tree, struct scope *scope)
{
    static struct profiled_function nowhere = {.hidden = true};
    if (!scope->root &&
        (scope->root = add_node(tree, (struct node){.function = &nowhere, .scope = scope}))) {
        scope->root->row = rows_stand_in().data;
        scope->root->row_id = 0;
    }
    return scope->root;
}

static uintptr_t key_of(const struct profiled_function *function, bool jumped)
{
    return (uintptr_t)function | jumped;
}

/* Most nodes have few children, which are listed. Any further ones are in a table. */
static void adopt(struct call_tree *tree, struct node *child)
{
    struct node **link = &child->parent->first_child;
    size_t listed = 0;
    for (; *link; link = &(*link)->sibling)
        listed++;
    child->sibling = NULL;
    if (listed < LISTED_CHILDREN)
        *link = child;
    else if (!pair_map_set(&tree->further_children, (uintptr_t)child->parent,
                           key_of(child->function, child->jumped), child))
        rows_note_no_memory();
}

static struct node *find_child(const struct call_tree *tree, const struct node *parent,
                               const struct profiled_function *function, bool jumped)
{
    size_t listed = 0;
    for (struct node *child = parent->first_child; child; child = child->sibling, listed++)
        if (child->function == function && child->jumped == jumped)
            return child;
    return listed < LISTED_CHILDREN ? NULL
                                    : pair_map_find(&tree->further_children, (uintptr_t)parent,
                                                    key_of(function, jumped));
}

static struct node *child_of(struct call_tree *tree, struct node *parent,
                             struct profiled_function *function, bool jumped)
{
    struct node *const known = find_child(tree, parent, function, jumped);
    if (known)
        return known;
    mark_path(tree, parent);
    struct node contents = {.function = function,
                            .scope = parent->scope,
                            .parent = parent,
                            .jumped = jumped,
                            .repeats = function->on_path};
    contents.depth = parent->depth;
    contents.depth++;
    struct node *const node = add_node(tree, contents);
    if (!node)
        return parent;
    adopt(tree, node);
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

static uint32_t weight_class(uint64_t total)
{
    const uint32_t bits = total ? 64 - (uint32_t)__builtin_clzll(total) : 0;
    return 4 * bits + (bits > 2 ? (uint32_t)(total >> (bits - 3)) % 4 : 0);
}

static bool is_in_plugin(const struct node *node)
{
    return node->function->extent.module && node->function->extent.module->plugin;
}

/* Whether no caller on the node's path may be in its module. Only for a plugin is the path
 * searched. */
static bool enters_module(const struct node *node)
{
    const struct module *const module = node->function->extent.module;
    const struct node *caller = node->parent;
    while (is_in_plugin(node) && caller->parent && caller->function->extent.module != module)
        caller = caller->parent;
    return !caller->parent || caller->function->extent.module != module;
}

/* Sums each subtree, and returns the lightest class that may stay if three quarters of the bound
 * are to be free. */
static uint32_t weigh(struct call_tree *tree)
{
    uint32_t nodes_in_class[WEIGHT_CLASSES] = {0};
    size_t plugin_entries = 0;
    for (size_t index = 0; index < tree->count; index++) {
        struct node *const node = tree->nodes[index];
        node->total = node->row_id ? node->row->count + node->row->pruned : 0;
        node->first_child = NULL;
        /* With these, what a plugin costs with all that it calls stays exact. */
        if (is_in_plugin(node) && plugin_entries < CALL_TREE_BOUND / 16 && enters_module(node)) {
            node->kept = true;
            plugin_entries++;
        }
    }
    for (size_t index = tree->count; index-- > 0;) {
        struct node *const node = tree->nodes[index];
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

static void free_node(struct call_tree *tree, struct node *node)
{
    node->sibling = tree->free;
    tree->free = node;
}

static void remove_node(struct call_tree *tree, struct node *node)
{
    if (node->row_id) {
        credit_function(tree, node);
        *node->row = (struct trace_profile_row){0};
        if (node->parent->kept)
            node->parent->row->pruned += node->total;
    }
    free_node(tree, node);
}

void call_tree_prune(struct call_tree *tree)
{
    mark_path(tree, NULL);
    const uint32_t lightest = weigh(tree);
    size_t staying = 0;
    for (size_t index = 0; index < tree->count; index++) {
        struct node *const node = tree->nodes[index];
        node->kept |= weight_class(node->total) >= lightest;
        ASSERT(!node->kept || !node->parent || node->parent->kept);
        if (node->kept)
            tree->nodes[staying++] = node;
        else
            remove_node(tree, node);
    }
    tree->count = staying;
    pair_map_clear(&tree->further_children);
    for (size_t index = 0; index < staying; index++) {
        struct node *const node = tree->nodes[index];
        node->kept = false;
        node->twin = NULL;
        if (node->parent)
            adopt(tree, node);
    }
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
    for (struct node *node = tree->free; node; node = node->sibling)
        node->row_id = 0;
    pair_map_clear(&tree->pruned);
}

bool call_tree_clear(struct call_tree *tree)
{
    mark_path(tree, NULL);
    call_tree_abandon_rows(tree);
    while (tree->count > 0)
        free_node(tree, tree->nodes[--tree->count]);
    pair_map_clear(&tree->further_children);
    tree->bound = CALL_TREE_BOUND;
    if (!tree->shortcuts && !MEMORY_DOUBLE(tree->shortcuts, tree->shortcut_count))
        return false;
    forget_shortcuts(tree);
    return true;
}

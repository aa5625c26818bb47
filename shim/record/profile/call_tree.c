#include "shim/record/profile/call_tree.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"

#ifndef CALL_TREE_BOUND
#define CALL_TREE_BOUND (1 << 16)
#endif

/* Totals are sorted into classes that are a quarter of a power of two wide. */
enum { WEIGHT_CLASSES = 4 * 65 };

static uintptr_t key_of(const struct profiled_function *function, bool jumped)
{
    return (uintptr_t)function | jumped;
}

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

/* A free node keeps its row, for the next node to use. */
static struct node *add_node(struct call_tree *tree, struct node contents)
{
    struct node *const node = tree->free ? tree->free : memory_keep(sizeof *node);
    if (!node) {
        rows_note_no_memory();
        return NULL;
    }
    tree->free = node->older;
    contents.row = node->row_id ? node->row : rows_stand_in().data;
    contents.row_id = node->row_id;
    contents.older = tree->newest;
    *node = contents;
    tree->count++;
    return tree->newest = node;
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

static struct node *child_of(struct call_tree *tree, struct node *parent,
                             struct profiled_function *function, bool jumped)
{
    struct pair_entry *const entry =
        pair_map_put(&tree->children, (uintptr_t)parent, key_of(function, jumped));
    if (!entry)
        rows_note_no_memory();
    if (!entry || entry->pointer)
        return entry ? entry->pointer : parent;
    mark_path(tree, parent);
    struct node contents = {.function = function,
                            .scope = parent->scope,
                            .parent = parent,
                            .jumped = jumped,
                            .repeats = function->on_path};
    contents.depth = parent->depth;
    contents.depth++;
    struct node *const node = entry->pointer = add_node(tree, contents);
    if (!node)
        return parent;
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

struct node *call_tree_find_callee(struct call_tree *tree, struct node *caller, uintptr_t target)
{
    struct node *callee = pair_map_find(&tree->callees, (uintptr_t)caller, target);
    if (callee)
        return callee;
    struct profiled_function *const function = functions_find(&tree->functions, target, true);
    if (function && function->hidden)
        return NULL;
    callee = call_tree_enter(tree, caller, function, false);
    pair_map_set(&tree->callees, (uintptr_t)caller, target, callee);
    return callee;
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

/* Sums each subtree, and returns the lightest class that may stay if half the bound is to be free.
 * A node is newer than its parent, so the list has children first. */
static uint32_t weigh(struct call_tree *tree)
{
    uint32_t nodes_in_class[WEIGHT_CLASSES] = {0};
    for (struct node *node = tree->newest; node; node = node->older)
        node->total = node->row_id ? node->row->count + node->row->pruned : 0;
    for (struct node *node = tree->newest; node; node = node->older) {
        nodes_in_class[weight_class(node->total)]++;
        node->kept |= node->depth <= 1;
        if (node->parent) {
            node->parent->total += node->total;
            node->parent->kept |= node->kept;
        }
    }
    uint32_t lightest = WEIGHT_CLASSES;
    for (size_t staying = 0;
         lightest > 0 && (staying += nodes_in_class[lightest - 1]) <= CALL_TREE_BOUND / 2;)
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
    if (!entry->pointer)
        entry->pointer =
            rows_add(tree->rows, (struct trace_profile_row){node->scope->id,
                                                            node->jumped ? TRACE_ROW_JUMPED_PRUNED
                                                                         : TRACE_ROW_PRUNED,
                                                            .subject = node->row->subject})
                .data;
    struct trace_profile_row *const row = entry->pointer;
    row->calls += node->row->calls;
    row->count += node->repeats ? 0 : node->total;
}

static void remove_node(struct call_tree *tree, struct node *node, bool parent_stays)
{
    if (node->row_id) {
        credit_function(tree, node);
        *node->row = (struct trace_profile_row){0};
        if (parent_stays)
            node->parent->row->pruned += node->total;
    }
    node->older = tree->free;
    tree->free = node;
    tree->count--;
}

static void forget_callees(struct call_tree *tree)
{
    pair_map_clear(&tree->callees);
    for (struct node *node = tree->newest; node; node = node->older) {
        node->last_target = 0;
        node->last_callee = NULL;
    }
}

static bool stays(const struct node *node, uint32_t lightest)
{
    return node->kept || weight_class(node->total) >= lightest;
}

void call_tree_prune(struct call_tree *tree)
{
    mark_path(tree, NULL);
    const uint32_t lightest = weigh(tree);
    pair_map_clear(&tree->children);
    for (struct node **link = &tree->newest; *link;) {
        struct node *const node = *link;
        if (!stays(node, lightest)) {
            *link = node->older;
            remove_node(tree, node, stays(node->parent, lightest));
            continue;
        }
        ASSERT(!node->parent || stays(node->parent, lightest));
        link = &node->older;
        node->kept = false;
        node->twin = NULL;
        if (node->parent)
            pair_map_set(&tree->children, (uintptr_t)node->parent,
                         key_of(node->function, node->jumped), node);
    }
    forget_callees(tree);
    tree->bound = 2 * tree->count > CALL_TREE_BOUND ? 2 * tree->count : CALL_TREE_BOUND;
}

void call_tree_forget_targets(struct call_tree *tree)
{
    pair_map_clear(&tree->functions.by_target);
    forget_callees(tree);
}

void call_tree_abandon_rows(struct call_tree *tree)
{
    struct node *const lists[] = {tree->newest, tree->free};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        for (struct node *node = lists[i]; node; node = node->older) {
            node->row = rows_stand_in().data;
            node->row_id = 0;
        }
    }
    pair_map_clear(&tree->pruned);
}

void call_tree_clear(struct call_tree *tree)
{
    mark_path(tree, NULL);
    call_tree_abandon_rows(tree);
    while (tree->newest) {
        struct node *const node = tree->newest;
        tree->newest = node->older;
        remove_node(tree, node, false);
    }
    pair_map_clear(&tree->children);
    pair_map_clear(&tree->callees);
    tree->bound = CALL_TREE_BOUND;
}

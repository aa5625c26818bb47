#include "tools/analysis/scopes.h"

#include "tools/base/number_map.h"

static bool takes_scope(const struct filter *filter, const struct profile_scope *scope)
{
    if (!filter_takes_thread(filter, scope->thread))
        return false;
    for (; filter->region && scope && scope->region; scope = scope->outer)
        if (pattern_matches(filter->region, scope->region->text))
            return true;
    return !filter->region;
}

void scopes_visit(const struct run *run, const struct filter *filter,
                  void (*visit)(void *context, const struct profile_scope *scope), void *context)
{
    for (size_t index = 0; index < run->image_count; index++) {
        if (!filter_takes_image(filter, run->images[index]))
            continue;
        struct recorded_profile recorded = recorded_profile_read(run->images[index]);
        for (size_t scope = 0; scope < recorded.scope_count; scope++)
            if (takes_scope(filter, &recorded.scopes[scope]))
                visit(context, &recorded.scopes[scope]);
        recorded_profile_free(&recorded);
    }
}

bool scope_next_place(const struct profile_scope *scope, const struct filter *filter,
                      size_t *cursor, struct counted_place *next)
{
    if (*cursor == scope->instruction_count)
        return false;
    const struct instruction_count *at = scope->instructions + *cursor;
    const struct instruction_count *const end = scope->instructions + scope->instruction_count;
    while (at < end && !filter_takes_module(filter, at->address.module))
        for (const struct module *const module = at->address.module;
             at < end && at->address.module == module;)
            at++;
    if (at == end)
        return false;
    const struct instruction_count *const start = at;
    const struct code_address first = at->address;
    *next = (struct counted_place){place_at(first.module, first.offset), at->count};
    for (at++; at < end && at->address.module == first.module &&
               at->address.offset >= first.offset && at->address.offset < next->place.end;
         at++)
        next->count += at->count;
    next->size = (uint64_t)(at - start);
    *cursor = (size_t)(at - scope->instructions);
    return true;
}

/* Depth first, with a count of how often each function is on the current path. */
static void mark_recursion(struct call_tree *tree)
{
    struct link {
        uint32_t first_child; /* 0 for none, since a child comes after its parent */
        uint32_t next_sibling;
    } *const links = NEW_ARRAY(links, tree->count);
    for (uint32_t index = (uint32_t)tree->count; index-- > 0;) {
        const uint32_t parent = tree->nodes[index].parent;
        if (parent != NO_PARENT) {
            links[index].next_sibling = links[parent].first_child;
            links[parent].first_child = index;
        }
    }
    struct number_map on_path = {0};
    for (uint32_t root = 0; root < tree->count; root++) {
        bool entering = true;
        for (uint32_t at = tree->nodes[root].parent == NO_PARENT ? root : NO_PARENT;
             at != NO_PARENT;) {
            struct call_node *const node = &tree->nodes[at];
            uint64_t *const times =
                &number_map_insert(&on_path, (uintptr_t)node->function->key)->number;
            if (entering) {
                node->recursive = *times > 0;
                *times += node->selected;
            }
            if (entering && links[at].first_child) {
                at = links[at].first_child;
                continue;
            }
            *times -= node->selected;
            entering = links[at].next_sibling != 0;
            at = entering ? links[at].next_sibling : node->parent;
        }
    }
    number_map_free(&on_path);
    free(links);
}

/* A tree has many nodes for each function, and in no order of address. */
static const struct function *function_at(struct number_map *known, struct code_address address)
{
    if (address.offset == 0) /* which cannot be a key */
        return place_at(address.module, 0).function;
    struct number_entry *const entry = number_map_insert(known, address.offset);
    if (entry->number != (uintptr_t)address.module) {
        entry->number = (uintptr_t)address.module;
        entry->pointer = (void *)place_at(address.module, address.offset).function;
    }
    return entry->pointer;
}

struct call_tree call_tree_build(const struct profile_scope *scope, const struct filter *filter)
{
    struct call_tree tree = {0};
    struct number_map functions = {0};
    tree.nodes = NEW_ARRAY(tree.nodes, scope->path_count);
    uint32_t *const indexes = NEW_ARRAY(indexes, scope->path_count); /* in the tree, by path */
    for (size_t index = 0; index < scope->path_count; index++) {
        const struct path_node *const path = &scope->paths[index];
        const struct function *const function = function_at(&functions, path->entry);
        const uint32_t parent = path->parent == NO_PARENT ? NO_PARENT : indexes[path->parent];
        const struct call_node *const caller = parent == NO_PARENT ? NULL : &tree.nodes[parent];
        if (caller && path->jumped && caller->function->key == function->key) {
            indexes[index] = parent;
        } else {
            indexes[index] = (uint32_t)tree.count;
            tree.nodes[tree.count++] = (struct call_node){
                function, parent,
                (caller && caller->selected) || filter_takes_module(filter, function->module),
                .calls = path->calls};
        }
        tree.nodes[indexes[index]].self += path->self;
        tree.nodes[indexes[index]].pruned += path->pruned;
    }
    for (size_t index = tree.count; index-- > 0;) {
        struct call_node *const node = &tree.nodes[index];
        node->total += node->self + node->pruned;
        if (node->parent != NO_PARENT)
            tree.nodes[node->parent].total += node->total;
    }
    mark_recursion(&tree);
    number_map_free(&functions);
    free(indexes);
    return tree;
}

/* The whole tree is never built. A branch is a range of paths that agree so far; the most important
 * branch becomes a node and is split by the next label, until there are enough nodes. */
#include "tools/analysis/flame.h"

#include "tools/base/message.h"

#include <libiberty/fibheap.h>
#include <math.h>

#define KEY_SCALE 0x1p60

/* One sample's path, as far as it has been placed in the tree. */
struct strand {
    struct path path;
    struct label label; /* the latest; without a name after the last */
    uint64_t rank;      /* the same for equal labels, and 0 after the last */
    enum side side;
};

struct branch {
    struct flame_node node;
    struct strand *strands;
    size_t count;
};

struct builder {
    struct flame flame;
    const struct flame_side *sides;
    enum path_direction direction;
    fibheap_t branches;
    struct number_map ranks;   /* a name's address to its place in order of arrival */
    struct number_map unnamed; /* a module's address to what its unnamed frames are called */
    double largest_changes[WEIGHTS];
};

static const char *unnamed_text(struct builder *builder, const struct module *module)
{
    struct number_entry *const known = number_map_insert(&builder->unnamed, (uintptr_t)module);
    if (!known->pointer)
        known->pointer = (void *)catalog_format(module->catalog, "? in %s",
                                                *module->name ? module->name : "generated code");
    return known->pointer;
}

/* Gives an unnamed frame its module's name. */
static bool is_shown(struct builder *builder, const struct strand *strand, struct label *label)
{
    if (label->kind == LABEL_PROCESS)
        return !strand->path.sample->scope->enclosing[0]->is_first_process;
    if (label->kind != LABEL_FUNCTION || label->location->named)
        return true;
    label->name = unnamed_text(builder, label->frame->key.module);
    return label->name != strand->label.name;
}

static void advance(struct builder *builder, struct strand *strand)
{
    for (struct label label; path_next(&strand->path, builder->direction, &label);) {
        if (!is_shown(builder, strand, &label))
            continue;
        struct number_entry *const rank = number_map_insert(&builder->ranks, (uintptr_t)label.name);
        if (rank->number == 0)
            rank->number = builder->ranks.count;
        strand->label = label;
        strand->rank = rank->number << 8 | label.kind;
        return;
    }
    strand->label = (struct label){0};
    strand->rank = 0;
}

static double mean(const struct builder *builder, const struct flame_node *node, enum side side,
                   size_t weight)
{
    return (double)node->weights[side][weight] / (double)MAX(builder->sides[side].run_count, 1);
}

/* From 0 to 1. A change is measured against the largest so far, because the root's may be a sum of
 * changes that cancel. */
static double importance(struct builder *builder, const struct flame_node *node)
{
    const struct flame_node *const root = &builder->flame.nodes[0];
    double most = 0;
    for (size_t weight = 0; weight < WEIGHTS; weight++) {
        for (size_t side = 0; side < SIDES; side++)
            most = fmax(most, (double)node->weights[side][weight] /
                                  (double)MAX(root->weights[side][weight], 1));
        if (builder->sides[SIDE_NEW].run_count == 0)
            continue;
        const double change =
            fabs(mean(builder, node, SIDE_NEW, weight) - mean(builder, node, SIDE_BASE, weight));
        builder->largest_changes[weight] = fmax(builder->largest_changes[weight], change);
        most = fmax(most, change / fmax(builder->largest_changes[weight], 1));
    }
    return fmin(most, 1);
}

static struct branch branch_of(struct strand *strands, size_t count)
{
    struct branch branch = {.strands = strands, .count = count};
    for (const struct strand *strand = strands; strand < strands + count; strand++)
        for (size_t weight = 0; weight < WEIGHTS; weight++)
            branch.node.weights[strand->side][weight] += strand->path.sample->weights[weight];
    return branch;
}

static void offer(struct builder *builder, size_t parent, struct strand *strands, size_t count)
{
    struct branch branch = branch_of(strands, count);
    branch.node.parent = parent;
    branch.node.label = strands[0].label;
    const fibheapkey_t key = (fibheapkey_t)(-KEY_SCALE * importance(builder, &branch.node));
    fibheap_insert(builder->branches, key, xmemdup(&branch, sizeof branch, sizeof branch));
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct strand *)left)->rank, ((const struct strand *)right)->rank);
}

static void add_node(struct builder *builder, const struct branch *branch)
{
    struct strand *const strands = branch->strands;
    const size_t parent = builder->flame.count;
    APPEND(builder->flame.nodes, builder->flame.count, branch->node);
    bool all_agree = true;
    for (size_t index = 0; index < branch->count; index++) {
        advance(builder, &strands[index]);
        all_agree &= strands[index].rank == strands[0].rank;
    }
    if (!all_agree)
        SORT(strands, branch->count, compare_ranks);
    for (size_t first = 0, end = 0; first < branch->count; first = end) {
        while (end < branch->count && strands[end].rank == strands[first].rank)
            end++;
        if (strands[first].rank != 0)
            offer(builder, parent, strands + first, end - first);
    }
}

/* The branches that are left become one node for each parent. */
static void add_remainders(struct builder *builder)
{
    struct flame *const flame = &builder->flame;
    size_t *const remainders = NEW_ARRAY(remainders, flame->count);
    for (struct branch *branch; (branch = fibheap_extract_min(builder->branches)); free(branch)) {
        const size_t parent = branch->node.parent;
        if (remainders[parent] == 0) {
            remainders[parent] = flame->count;
            APPEND(flame->nodes, flame->count, (struct flame_node){.parent = parent});
        }
        for (size_t side = 0; side < SIDES; side++)
            for (size_t weight = 0; weight < WEIGHTS; weight++)
                flame->nodes[remainders[parent]].weights[side][weight] +=
                    branch->node.weights[side][weight];
    }
    free(remainders);
}

static struct branch root_of(const struct flame_side sides[SIDES])
{
    struct strand *const strands =
        NEW_ARRAY(strands, sides[SIDE_BASE].samples.count + sides[SIDE_NEW].samples.count);
    size_t count = 0;
    for (size_t side = 0; side < SIDES; side++)
        for (size_t index = 0; index < sides[side].samples.count; index++)
            strands[count++] = (struct strand){.path.sample = sides[side].samples.items[index],
                                               .side = (enum side)side};
    return branch_of(strands, count);
}

struct flame flame_build(const struct flame_side sides[SIDES], enum path_direction direction,
                         size_t most_nodes)
{
    struct builder builder = {.sides = sides, .direction = direction, .branches = fibheap_new()};
    const struct branch root = root_of(sides);
    add_node(&builder, &root);
    while (builder.flame.count < most_nodes && !fibheap_empty(builder.branches)) {
        struct branch *const branch = fibheap_extract_min(builder.branches);
        progress_show("Finding names", builder.flame.count, most_nodes);
        add_node(&builder, branch);
        free(branch);
    }
    add_remainders(&builder);
    fibheap_delete(builder.branches);
    number_map_free(&builder.ranks);
    number_map_free(&builder.unnamed);
    free(root.strands);
    return builder.flame;
}

static void add_once(struct flame_total *total, const struct strand *strand)
{
    const struct sample *const sample = strand->path.sample;
    for (size_t weight = 0; total->last_added != sample && weight < WEIGHTS; weight++)
        total->weights[strand->side][weight] += sample->weights[weight];
    total->last_added = sample;
}

struct flame_total *flame_sum_by_name(const struct flame_side sides[SIDES],
                                      const struct number_map *names)
{
    struct flame_total *const totals = NEW_ARRAY(totals, names->count + 1);
    struct builder builder = {.sides = sides};
    const struct branch root = root_of(sides);
    for (struct strand *strand = root.strands; strand < root.strands + root.count; strand++) {
        progress_show("Finding names", (size_t)(strand - root.strands), root.count);
        for (struct label label; path_next(&strand->path, PATH_FROM_OUTERMOST, &label);) {
            if (!is_shown(&builder, strand, &label))
                continue;
            const struct number_entry *const known = number_map_find(names, (uintptr_t)label.name);
            add_once(&totals[known ? known->number : 0], strand);
        }
    }
    number_map_free(&builder.unnamed);
    free(root.strands);
    return totals;
}

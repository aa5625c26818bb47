#include "tools/analysis/profile.h"

#include "tools/analysis/scopes.h"
#include "tools/base/ids.h"
#include "tools/base/message.h"
#include "tools/base/numbers.h"

#include <inttypes.h>

static const char *const kind_names[] = {
    [PROFILE_KIND_NONE] = "none", [PROFILE_KIND_LINES] = "lines", [PROFILE_KIND_PATHS] = "paths"};

struct builder {
    struct profile profile;
    const struct filter *filter;
    struct number_map functions; /* by key, to the row's index plus 1 */
    struct ids lines;
    struct ids arcs;
    uint64_t under_module; /* what the paths that --module selects add up to */
};

enum profile_kind profile_kind_of(const struct run *run)
{
    for (enum profile_kind kind = PROFILE_KIND_LINES; kind <= PROFILE_KIND_PATHS; kind++)
        if (strcmp(run_fact(run, TRACE_FACT_PROFILE), kind_names[kind]) == 0)
            return kind;
    return PROFILE_KIND_NONE;
}

const char *profile_kind_name(enum profile_kind kind)
{
    return kind_names[kind];
}

const char *module_title(const struct module *module)
{
    return *module->name ? module->name : "(generated code)";
}

/* It lasts until the next call. */
static struct function_row *row_of(struct builder *builder, const struct function *function)
{
    struct profile *const profile = &builder->profile;
    struct number_entry *const known =
        number_map_insert(&builder->functions, (uintptr_t)function->key);
    if (known->number == 0) {
        APPEND(profile->functions, profile->function_count, (struct function_row){function});
        known->number = profile->function_count;
    }
    return &profile->functions[known->number - 1];
}

static void add_self(struct builder *builder, struct line_row line)
{
    struct profile *const profile = &builder->profile;
    const struct id_key key = {
        {(uintptr_t)line.code.function->key, (uintptr_t)line.code.file, line.code.line}};
    uint64_t id;
    if (ids_add(&builder->lines, key, &id))
        APPEND(profile->lines, profile->line_count, (struct line_row){line.code});
    profile->lines[id - 1].self += line.self;
    profile->lines[id - 1].size += line.size;
    row_of(builder, line.code.function)->self += line.self;
    profile->total += line.self;
}

static void add_instructions(struct builder *builder, const struct profile_scope *scope)
{
    size_t cursor = 0;
    for (struct counted_place next; scope_next_place(scope, builder->filter, &cursor, &next);) {
        add_self(builder, (struct line_row){{next.place.function, next.place.file, next.place.line},
                                            next.count,
                                            next.size});
        progress_show("Finding names", cursor, scope->instruction_count);
    }
}

static void add_arc(struct builder *builder, struct arc arc)
{
    struct profile *const profile = &builder->profile;
    struct function_row *const callee = row_of(builder, arc.callee);
    callee->calls += arc.calls;
    callee->total += arc.total;
    const struct id_key key = {
        {arc.caller ? (uintptr_t)arc.caller->key : 0, (uintptr_t)arc.callee->key}};
    uint64_t id;
    if (ids_add(&builder->arcs, key, &id))
        APPEND(profile->arcs, profile->arc_count, (struct arc){arc.caller, arc.callee});
    profile->arcs[id - 1].calls += arc.calls;
    profile->arcs[id - 1].total += arc.total;
}

static void add_paths(struct builder *builder, const struct profile_scope *scope)
{
    const struct call_tree tree = call_tree_build(scope, builder->filter);
    for (const struct call_node *node = tree.nodes; node < tree.nodes + tree.count; node++) {
        const struct function *const function = node->function;
        if (!node->selected || (node->total == 0 && node->calls == 0))
            continue;
        const struct call_node *const caller =
            node->parent == NO_PARENT ? NULL : &tree.nodes[node->parent];
        add_arc(builder, (struct arc){caller && caller->selected ? caller->function : NULL,
                                      function, node->calls, node->recursive ? 0 : node->total});
        builder->under_module += builder->filter->module ? node->self + node->pruned : 0;
        /* Only paths tell what --module had others do for it, and paths have no lines. */
        if (node->self > 0 && !filter_takes_module(builder->filter, function->module))
            add_self(builder, (struct line_row){{function, function->file, 0}, node->self});
    }
    free(tree.nodes);
}

/* Where the functions of a scope are called, as opposed to jumped to. */
struct entries {
    struct ids known;         /* a function's key and an offset */
    struct number_map counts; /* by a function's key; above 1 if the compiler cloned it */
};

static void note_entry(struct entries *entries, struct code_address entry, bool jumped)
{
    const uintptr_t key = (uintptr_t)place_at(entry.module, entry.offset).function->key;
    uint64_t id;
    if (!jumped && ids_add(&entries->known, (struct id_key){{key, entry.offset}}, &id))
        number_map_insert(&entries->counts, key)->number++;
}

/* A pruned row does not say where a jump came from. If the function is called at some address and
 * the jump leads to another, it is taken for a jump between the function's parts, as to f.cold. */
static void add_pruned(struct builder *builder, const struct profile_scope *scope)
{
    struct entries entries = {0};
    for (size_t index = 0; index < scope->path_count; index++)
        note_entry(&entries, scope->paths[index].entry, scope->paths[index].jumped);
    for (size_t index = 0; index < scope->pruned_count; index++)
        note_entry(&entries, scope->pruned[index].entry, scope->pruned[index].jumped);
    for (size_t index = 0; index < scope->pruned_count; index++) {
        const struct pruned_function *const pruned = &scope->pruned[index];
        const struct function *const function =
            place_at(pruned->entry.module, pruned->entry.offset).function;
        const uintptr_t key = (uintptr_t)function->key;
        const struct number_entry *const called = number_map_find(&entries.counts, key);
        builder->profile.module_is_partial |=
            builder->filter->module && pruned->entered_module &&
            filter_takes_module(builder->filter, function->module);
        if (!filter_takes_module(builder->filter, function->module) ||
            (called && !ids_has(&entries.known, (struct id_key){{key, pruned->entry.offset}})))
            continue;
        add_arc(builder, (struct arc){NULL, function, pruned->calls, pruned->total});
        row_of(builder, function)->total_is_bound |= called && called->number > 1;
    }
    ids_free(&entries.known);
    number_map_free(&entries.counts);
    builder->profile.pruned = true;
}

static int compare_names(const struct function *left, const struct function *right)
{
    const int order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->key, right->key);
}

static int compare_functions(const void *left_row, const void *right_row)
{
    const struct function_row *const left = left_row;
    const struct function_row *const right = right_row;
    return left->self != right->self ? COMPARE(right->self, left->self)
                                     : compare_names(left->function, right->function);
}

static int compare_lines(const void *left_row, const void *right_row)
{
    const struct line_row *const left = left_row;
    const struct line_row *const right = right_row;
    if (left->self != right->self)
        return COMPARE(right->self, left->self);
    if (left->code.file != right->code.file)
        return strcmp(left->code.file, right->code.file);
    return left->code.line != right->code.line
               ? COMPARE(left->code.line, right->code.line)
               : compare_names(left->code.function, right->code.function);
}

static int compare_modules(const void *left_row, const void *right_row)
{
    const struct module_row *const left = left_row;
    const struct module_row *const right = right_row;
    return left->self != right->self ? COMPARE(right->self, left->self)
                                     : strcmp(left->name, right->name);
}

static void finish(struct profile *profile)
{
    struct ids modules = {0};
    for (size_t index = 0; index < profile->function_count; index++) {
        struct function_row *const row = &profile->functions[index];
        const char *const name = module_title(row->function->module);
        uint64_t id;
        if (ids_add(&modules, (struct id_key){{(uintptr_t)name}}, &id))
            APPEND(profile->modules, profile->module_count, (struct module_row){name});
        profile->modules[id - 1].self += row->self;
        /* In code without unwind entries, a function that is only jumped to has no node. */
        row->total = MIN(MAX(row->total, row->self), profile->total);
    }
    ids_free(&modules);
    SORT(profile->functions, profile->function_count, compare_functions);
    SORT(profile->lines, profile->line_count, compare_lines);
    SORT(profile->modules, profile->module_count, compare_modules);
}

static void add_scope(void *builder, const struct profile_scope *scope)
{
    add_instructions(builder, scope);
    add_paths(builder, scope);
    if (scope->pruned_count > 0)
        add_pruned(builder, scope);
}

/* What the module had others do along pruned paths is known in sum, but not by function. */
static void add_remainder(struct builder *builder, struct catalog *catalog)
{
    const char *const name = catalog_string(catalog, span_of(PRUNED_CALLS));
    const struct module_key key = {name, catalog->no_module->key.build_id};
    const struct function *const function =
        function_intern((struct function){.module = catalog_module(catalog, key, 0), .name = name});
    add_self(builder, (struct line_row){{function, function->file},
                                        builder->under_module - builder->profile.total});
}

struct profile profile_build(const struct run *run, const struct filter *filter)
{
    struct builder builder = {.profile.kind = profile_kind_of(run), .filter = filter};
    if (builder.profile.kind != PROFILE_KIND_NONE)
        scopes_visit(run, filter, add_scope, &builder);
    if (builder.profile.pruned && builder.under_module > builder.profile.total)
        add_remainder(&builder, run->catalog);
    for (size_t index = 0; index < run->image_count; index++)
        builder.profile.callers_lost |= filter_takes_image(filter, run->images[index]) &&
                                        *image_fact(run->images[index], TRACE_FACT_CALLERS_LOST);
    finish(&builder.profile);
    number_map_free(&builder.functions);
    ids_free(&builder.lines);
    ids_free(&builder.arcs);
    return builder.profile;
}

void profile_free(struct profile *profile)
{
    free(profile->functions);
    free(profile->lines);
    free(profile->modules);
    free(profile->arcs);
}

bool profile_is_whole(const struct profile *profile, const struct filter *filter, uint64_t counted)
{
    return filter->module ? !profile->module_is_partial && !profile->callers_lost
                          : profile->total == counted;
}

void profile_add_warnings(const struct profile *profile, const struct filter *filter,
                          uint64_t counted, struct warnings *warnings)
{
    size_t doubtful = 0;
    for (size_t index = 0; index < profile->function_count; index++)
        doubtful += profile->functions[index].total_is_bound;
    if (profile->callers_lost)
        warnings_add(warnings,
                     "a coroutine continued on another thread, or its stack was moved, so its call "
                     "path starts afresh there. Self counts are exact, but totals may be too low");
    if (profile->pruned)
        warnings_add(warnings,
                     "the tree of call paths reached its bound, so its smallest paths are merged "
                     "as " PRUNED_CALLS ". %s",
                     profile->module_is_partial
                         ? "Calls into the module along those paths are missing from "
                           "its cost, except for its own code"
                     : filter->module ? "The module's cost is complete, but the costs of the "
                                        "functions that it calls are not"
                     : doubtful ? "Each function keeps its counts, but a total that `report` marks "
                                  "with ~ may be too high"
                                : "Each function keeps its counts");
    if (profile->kind == PROFILE_KIND_NONE || filter->module || profile->total == counted)
        return;
    warnings_add(
        warnings, "the profile holds %s instructions %s than the total: %s",
        number_grouped(MAX(profile->total, counted) - MIN(profile->total, counted)).text,
        profile->total > counted ? "more" : "fewer",
        profile->total > counted
            ? "a thread was still running at the end, and the total stops at its last system call"
            : "a process was recorded without a profile, or lost a part of it");
}

static bool name_matches(const char *pattern, const char *name)
{
    const char *const rest = string_after(name, pattern);
    return pattern_matches(pattern, name) || (rest && *rest == '(');
}

bool function_matches(const char *pattern, const struct function *function)
{
    for (size_t index = 0; index < function->sharer_count; index++)
        if (name_matches(pattern, function->sharers[index]))
            return true;
    return name_matches(pattern, function->name);
}

static const char *qualified_name(const struct function *function, uint32_t round, size_t ordinal)
{
    struct catalog *const catalog = function->module->catalog;
    const char *const module = module_title(function->module);
    if (round == 0)
        return catalog_format(catalog, "%s (%s)", function->title,
                              *function->file ? path_last_part(function->file) : module);
    if (round == 1 && *function->file)
        return catalog_format(catalog, "%s (%s:%" PRIu32 " in %s)", function->title, function->file,
                              function->line, module);
    return catalog_format(catalog, "%s (%s, number %zu)", function->title, module, ordinal);
}

const char **functions_distinct_names(const struct function *const *functions, size_t count)
{
    const char **const names = NEW_ARRAY(names, count);
    for (size_t index = 0; index < count; index++)
        names[index] = functions[index]->title;
    for (uint32_t round = 0; round < 3; round++) {
        struct number_map uses = {0};
        struct number_map ordinals = {0};
        for (size_t index = 0; index < count; index++)
            number_map_insert(&uses, (uintptr_t)names[index])->number++;
        for (size_t index = 0; index < count; index++)
            if (number_map_find(&uses, (uintptr_t)names[index])->number > 1)
                names[index] = qualified_name(
                    functions[index], round,
                    ++number_map_insert(&ordinals, (uintptr_t)functions[index]->title)->number);
        number_map_free(&uses);
        number_map_free(&ordinals);
    }
    return names;
}

struct number_map profile_distinct_names(const struct profile *profile)
{
    const struct function **const functions = NEW_ARRAY(functions, profile->function_count);
    for (size_t index = 0; index < profile->function_count; index++)
        functions[index] = profile->functions[index].function;
    const char **const names = functions_distinct_names(functions, profile->function_count);
    struct number_map map = {0};
    for (size_t index = 0; index < profile->function_count; index++)
        number_map_insert(&map, (uintptr_t)functions[index]->key)->pointer = (void *)names[index];
    free(names);
    free(functions);
    return map;
}

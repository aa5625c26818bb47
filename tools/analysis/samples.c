#include "tools/analysis/samples.h"

#include "tools/analysis/scopes.h"
#include "tools/analysis/walk.h"
#include "tools/base/numbers.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"

enum { MAX_SCOPE_DEPTH = 128, MAX_SCOPES = 1 << 17, MAX_SAMPLES = 1 << 21 };

const char *const weight_names[WEIGHTS] = {
    [WEIGHT_COUNT] = "count", [WEIGHT_ALLOCATOR] = "allocator", [WEIGHT_CALLS] = "calls",
    [WEIGHT_BYTES] = "bytes", [WEIGHT_UNFREED] = "unfreed",     [WEIGHT_LEAKED] = "leaked",
    [WEIGHT_PEAK] = "peak",   [WEIGHT_TEMPORARY] = "temporary", [WEIGHT_ENTRIES] = "entries"};

struct builder {
    struct samples *samples;
    const struct run *run;
    struct filter filter;
    bool regions_dropped;
    bool stacks_dropped;
};

static struct scope *scope_in(struct samples *samples, struct number_map *siblings,
                              const struct scope *parent, enum label_kind kind, const char *name)
{
    struct number_entry *const entry = number_map_insert(siblings, (uintptr_t)name);
    if (entry->pointer)
        return entry->pointer;
    const uint32_t depth = parent ? parent->depth + 1 : 1;
    struct scope *const scope = xcalloc(1, sizeof *scope + depth * sizeof(struct scope *));
    scope->label = (struct label){.kind = kind, .name = name};
    scope->depth = depth;
    for (uint32_t level = 0; level < depth; level++)
        scope->enclosing[level] = level + 1 < depth ? parent->enclosing[level] : scope;
    APPEND(samples->scopes, samples->scope_count, scope);
    return entry->pointer = scope;
}

static const char *thread_name(const struct thread *thread)
{
    if (thread->id == thread->image->id)
        return "main";
    return *thread->name ? thread->name : "unnamed";
}

static struct scope *scope_of_thread(const struct builder *builder, const struct thread *thread)
{
    struct samples *const samples = builder->samples;
    const struct image *const image = thread->image;
    struct scope *const process =
        scope_in(samples, &samples->processes, NULL, LABEL_PROCESS,
                 catalog_string(image->catalog, span_of(image_program(image))));
    process->is_first_process |= image == builder->run->images[0];
    if (image->thread_count == 1)
        return process;
    return scope_in(samples, &process->threads, process, LABEL_THREAD,
                    catalog_string(image->catalog, span_of(thread_name(thread))));
}

static struct scope *scope_of_region(struct builder *builder, struct scope *parent,
                                     const char *name)
{
    if (parent->depth == MAX_SCOPE_DEPTH ||
        (builder->samples->scope_count >= MAX_SCOPES &&
         !number_map_find(&parent->children, (uintptr_t)name))) {
        builder->regions_dropped = true;
        return parent;
    }
    return scope_in(builder->samples, &parent->children, parent, LABEL_REGION, name);
}

static void start_track(void *builder, struct track *track)
{
    track->data = scope_of_thread(builder, track->thread);
}

static struct scope *scope_at(const struct track *track, size_t depth)
{
    return depth > 0 ? track->visits[depth - 1].data : track->data;
}

static void enter_region(void *builder, struct track *track)
{
    struct visit *const visit = track_innermost(track);
    visit->data = scope_of_region(builder, scope_at(track, track->depth - 1), visit->region->text);
}

COLD static struct sample *add_sample(struct samples *samples, struct sample sample)
{
    struct sample *const copy = xmemdup(&sample, sizeof sample, sizeof sample);
    APPEND(samples->items, samples->count, copy);
    return copy;
}

static struct sample *sample_of(struct builder *builder, struct scope *scope,
                                const struct stack *stack, const struct name *function)
{
    const struct number_entry *const known = number_map_find(&scope->samples, (uintptr_t)stack);
    struct sample *const first = known ? known->pointer : NULL;
    for (struct sample *sample = first; sample; sample = sample->next)
        if (sample->function == function)
            return sample;
    if (builder->samples->count >= MAX_SAMPLES && stack->depth > 0) {
        builder->stacks_dropped = true;
        return sample_of(builder, scope, builder->run->catalog->no_stack, function);
    }
    return number_map_insert(&scope->samples, (uintptr_t)stack)->pointer =
               add_sample(builder->samples, (struct sample){scope, stack, function, {0}, first});
}

static void add_gap(const struct builder *builder, struct scope *scope, uint64_t count)
{
    if (UNLIKELY(!scope->between_calls))
        scope->between_calls =
            add_sample(builder->samples,
                       (struct sample){.scope = scope, .stack = builder->run->catalog->no_stack});
    scope->between_calls->weights[WEIGHT_COUNT] += count;
}

static void take_step(void *context, struct track *track, struct step *step)
{
    struct builder *const builder = context;
    const struct event *const event = step->event;
    struct scope *const scope = scope_at(track, track->depth);
    const bool counts = builder->samples->profile_kind == PROFILE_KIND_NONE;
    if (counts && step_gap(track, step) > 0)
        add_gap(builder, scope, step_gap(track, step));
    if (!event_has_inner(event))
        return;
    struct sample *const sample = sample_of(builder, scope, event->stack, event->name);
    sample->weights[WEIGHT_COUNT] += counts ? event->inner.count : 0;
    if (!event_is_allocator_call(event))
        return;
    sample->weights[WEIGHT_ALLOCATOR] += step_cost(step).count;
    sample->weights[WEIGHT_CALLS]++;
    sample->weights[WEIGHT_BYTES] += step_cost(step).bytes;
    if (UNLIKELY(!sample->blocks) && event->kind != EVENT_RELEASE) {
        sample->blocks = xcalloc(1, sizeof *sample->blocks);
        sample->blocks->stack = event->stack;
    }
    step->block_owner = sample->blocks;
}

static void take_heap_weights(const struct samples *samples)
{
    for (size_t index = 0; index < samples->count; index++) {
        struct sample *const sample = samples->items[index];
        if (!sample->blocks)
            continue;
        const struct heap_use *const use = &sample->blocks->use;
        sample->weights[WEIGHT_UNFREED] += use->unfreed.bytes;
        sample->weights[WEIGHT_LEAKED] += use->leaked.bytes;
        sample->weights[WEIGHT_PEAK] += use->peak_bytes;
        sample->weights[WEIGHT_TEMPORARY] += use->temporary_count;
        free(sample->blocks);
        sample->blocks = NULL;
    }
}

/* With --region, paths start at the outermost region that it selects. */
static struct scope *scope_of_recorded(struct builder *builder,
                                       const struct profile_scope *recorded)
{
    struct scope *scope = scope_of_thread(builder, recorded->thread);
    const char **regions = NULL; /* from the innermost */
    size_t count = 0;
    size_t selected = 0;
    for (const struct profile_scope *at = recorded; at && at->region; at = at->outer) {
        APPEND(regions, count, at->region->text);
        if (!builder->filter.region || pattern_matches(builder->filter.region, at->region->text))
            selected = count;
    }
    while (selected > 0)
        scope = scope_of_region(builder, scope, regions[--selected]);
    free(regions);
    return scope;
}

static const struct call_path *extend(struct samples *samples, const struct call_path *caller,
                                      struct code_place code)
{
    const struct number_entry *const known =
        number_map_find(&samples->function_names, (uintptr_t)code.function->key);
    const char *const name = known ? known->pointer : code.function->title;
    return call_paths_extend(
        &samples->call_paths, caller,
        (struct named_code){{name, code.file, code.line, true}, code.function->module});
}

static void add_to_path(const struct builder *builder, struct scope *scope,
                        const struct call_path *path, uint64_t count, uint64_t calls)
{
    if (count == 0 && calls == 0)
        return;
    struct number_entry *const known = number_map_insert(&scope->samples, (uintptr_t)path);
    if (!known->pointer)
        known->pointer =
            add_sample(builder->samples,
                       (struct sample){scope, builder->run->catalog->no_stack, .call_path = path});
    struct sample *const sample = known->pointer;
    sample->weights[WEIGHT_COUNT] += count;
    sample->weights[WEIGHT_ENTRIES] += calls;
}

static void add_lines(void *context, const struct profile_scope *recorded)
{
    struct builder *const builder = context;
    struct scope *const scope = scope_of_recorded(builder, recorded);
    size_t cursor = 0;
    for (struct counted_place next; scope_next_place(recorded, &builder->filter, &cursor, &next);) {
        const struct code_place code = {next.place.function, next.place.file, next.place.line};
        add_to_path(builder, scope, extend(builder->samples, NULL, code), next.count, 0);
    }
}

static void add_call_tree(void *context, const struct profile_scope *recorded)
{
    static const struct named_code smaller_calls = {
        {.function = PRUNED_CALLS, .file = "", .named = true}};
    struct builder *const builder = context;
    struct scope *const scope = scope_of_recorded(builder, recorded);
    const struct call_tree tree = call_tree_build(recorded, &builder->filter);
    const struct call_path **const paths = NEW_ARRAY(paths, tree.count);
    uint64_t in_tree = 0;
    for (size_t index = 0; index < tree.count; index++) {
        const struct call_node *const node = &tree.nodes[index];
        if (!node->selected)
            continue;
        paths[index] =
            extend(builder->samples, node->parent == NO_PARENT ? NULL : paths[node->parent],
                   (struct code_place){node->function, node->function->file, 0});
        add_to_path(builder, scope, paths[index], node->self, node->calls);
        if (node->pruned > 0)
            add_to_path(
                builder, scope,
                call_paths_extend(&builder->samples->call_paths, paths[index], smaller_calls),
                node->pruned, 0);
        in_tree += node->self + node->pruned;
    }
    free(paths);
    free(tree.nodes);
    /* The tree of a thread that was killed may lack its last calls. */
    uint64_t executed = 0;
    for (size_t index = 0; !builder->filter.module && index < recorded->instruction_count; index++)
        executed += recorded->instructions[index].count;
    if (executed > in_tree)
        add_gap(builder, scope, executed - in_tree);
}

void samples_add_run(struct samples *samples, const struct run *run, struct filter filter)
{
    struct builder builder = {.samples = samples, .run = run, .filter = filter};
    walk_run(run, filter,
             &(struct visitor){.context = &builder,
                               .start_track = start_track,
                               .take_step = take_step,
                               .enter_region = enter_region,
                               .follows_heap = true});
    take_heap_weights(samples);
    if (samples->profile_kind != PROFILE_KIND_NONE)
        scopes_visit(run, &filter,
                     samples->profile_kind == PROFILE_KIND_PATHS ? add_call_tree : add_lines,
                     &builder);
    if (builder.regions_dropped)
        warnings_add(&run->catalog->warnings,
                     "regions nest too deeply or in too many ways (the limits are %d and %s), so "
                     "in paths some count as the region around them. Choose fewer with --region",
                     MAX_SCOPE_DEPTH, number_grouped(MAX_SCOPES).text);
    if (builder.stacks_dropped)
        warnings_add(&run->catalog->warnings,
                     "there are over %s distinct paths, so later ones have lost their stacks. "
                     "Choose a part of the run with --region, --thread or --module",
                     number_grouped(MAX_SAMPLES).text);
}

struct samples samples_of(const struct run *run, struct filter filter,
                          const struct profile *profile)
{
    struct samples samples = {profile->kind, profile_distinct_names(profile)};
    samples_add_run(&samples, run, filter);
    return samples;
}

void samples_free(struct samples *samples)
{
    number_map_free(&samples->function_names);
    call_paths_free(&samples->call_paths);
    for (size_t index = 0; index < samples->count; index++)
        free(samples->items[index]);
    for (size_t index = 0; index < samples->scope_count; index++) {
        struct scope *const scope = samples->scopes[index];
        number_map_free(&scope->children);
        number_map_free(&scope->threads);
        number_map_free(&scope->samples);
        free(scope);
    }
    free(samples->items);
    free(samples->scopes);
    number_map_free(&samples->processes);
}

static struct label next_function(struct path *path, enum path_direction direction,
                                  struct frame *frame)
{
    const struct locations locations = frame_locations(frame);
    const struct location *const location =
        &locations.items[direction == PATH_FROM_INNERMOST ? path->location
                                                          : locations.count - 1 - path->location];
    if (++path->location == locations.count) {
        path->location = 0;
        path->level++;
    }
    return (struct label){LABEL_FUNCTION, location->function, frame, location, frame->key.module};
}

static struct label label_of(const struct named_code *code)
{
    return (struct label){LABEL_FUNCTION, code->location.function, NULL, &code->location,
                          code->module};
}

bool path_next(struct path *path, enum path_direction direction, struct label *label)
{
    const struct sample *const sample = path->sample;
    const uint32_t frames_start = sample->scope->depth;
    const uint32_t frames_end = frames_start + sample->stack->depth;
    const uint32_t length =
        frames_end + (sample->call_path ? sample->call_path->depth : sample->function != NULL);
    if (path->level == length)
        return false;
    const uint32_t at = direction == PATH_FROM_OUTERMOST ? path->level : length - 1 - path->level;
    if (at >= frames_start && at < frames_end) {
        *label = next_function(path, direction, sample->stack->frames[frames_end - 1 - at]);
        return true;
    }
    if (at < frames_start)
        *label = sample->scope->enclosing[at]->label;
    else if (sample->call_path)
        *label = label_of(call_path_ancestor(sample->call_path, at - frames_start + 1)->code);
    else if (sample->function)
        *label = (struct label){.kind = LABEL_HOOK, .name = sample->function->text};
    path->level++;
    return true;
}

char *label_text(const struct label *label)
{
    static const char *const prefixes[] = {[LABEL_PROCESS] = "process:",
                                           [LABEL_THREAD] = "thread:",
                                           [LABEL_REGION] = "region:",
                                           [LABEL_FUNCTION] = "",
                                           [LABEL_HOOK] = ""};
    char *const name = unicode_printable(*label->name ? label->name : "?");
    char *const text = string_format("%s%s", prefixes[label->kind], name);
    free(name);
    return text;
}

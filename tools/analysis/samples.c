#include "tools/analysis/samples.h"

#include "tools/analysis/walk.h"
#include "tools/base/numbers.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"

enum { MAX_SCOPE_DEPTH = 128, MAX_SCOPES = 1 << 17, MAX_SAMPLES = 1 << 21 };

const char *const weight_names[WEIGHTS] = {[WEIGHT_COUNT] = "count",
                                           [WEIGHT_ALLOCATOR] = "allocator",
                                           [WEIGHT_CALLS] = "calls",
                                           [WEIGHT_BYTES] = "bytes",
                                           [WEIGHT_UNFREED] = "unfreed"};

struct builder {
    struct samples *samples;
    const struct run *run;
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

static void start_track(void *context, struct track *track)
{
    const struct builder *const builder = context;
    struct samples *const samples = builder->samples;
    const struct image *const image = track->thread->image;
    struct scope *const process =
        scope_in(samples, &samples->processes, NULL, LABEL_PROCESS,
                 catalog_string(image->catalog, span_of(image_program(image))));
    process->is_first_process |= image == builder->run->images[0];
    track->data = process;
    if (image->thread_count > 1)
        track->data = scope_in(samples, &process->threads, process, LABEL_THREAD,
                               catalog_string(image->catalog, span_of(thread_name(track->thread))));
}

static struct scope *scope_at(const struct track *track, size_t depth)
{
    return depth > 0 ? track->visits[depth - 1].data : track->data;
}

static void enter_region(void *context, struct track *track)
{
    struct builder *const builder = context;
    struct visit *const visit = track_innermost(track);
    struct scope *const parent = scope_at(track, track->depth - 1);
    const char *const name = visit->region->text;
    if (parent->depth == MAX_SCOPE_DEPTH ||
        (builder->samples->scope_count >= MAX_SCOPES &&
         !number_map_find(&parent->children, (uintptr_t)name))) {
        builder->regions_dropped = true;
        visit->data = parent;
    } else {
        visit->data = scope_in(builder->samples, &parent->children, parent, LABEL_REGION, name);
    }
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
    if (step_gap(track, step) > 0)
        add_gap(builder, scope, step_gap(track, step));
    if (!event_has_inner(event))
        return;
    struct sample *const sample = sample_of(builder, scope, event->stack, event->name);
    sample->weights[WEIGHT_COUNT] += event->inner.count;
    if (!event_is_allocator_call(event))
        return;
    sample->weights[WEIGHT_ALLOCATOR] += event->inner.count;
    sample->weights[WEIGHT_CALLS]++;
    sample->weights[WEIGHT_BYTES] += step_cost(step).bytes;
    step->block_owner = sample;
}

static void left_unfreed(void *block_owner, uint64_t bytes)
{
    ((struct sample *)block_owner)->weights[WEIGHT_UNFREED] += bytes;
}

void samples_add_run(struct samples *samples, const struct run *run, struct filter filter)
{
    struct builder builder = {.samples = samples, .run = run};
    walk_run(run, filter,
             &(struct visitor){.context = &builder,
                               .start_track = start_track,
                               .take_step = take_step,
                               .enter_region = enter_region,
                               .left_unfreed = left_unfreed});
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

void samples_free(struct samples *samples)
{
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
    return (struct label){LABEL_FUNCTION, location->function, frame, location};
}

bool path_next(struct path *path, enum path_direction direction, struct label *label)
{
    const struct sample *const sample = path->sample;
    const uint32_t frames_start = sample->scope->depth;
    const uint32_t frames_end = frames_start + sample->stack->depth;
    const uint32_t length = frames_end + (sample->function != NULL);
    if (path->level == length)
        return false;
    const uint32_t at = direction == PATH_FROM_OUTERMOST ? path->level : length - 1 - path->level;
    if (at >= frames_start && at < frames_end) {
        *label = next_function(path, direction, sample->stack->frames[frames_end - 1 - at]);
        return true;
    }
    if (at < frames_start)
        *label = sample->scope->enclosing[at]->label;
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

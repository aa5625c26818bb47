#include "tools/analysis/audit.h"

#include "tools/analysis/ending.h"
#include "tools/analysis/lists.h"
#include "tools/analysis/preloading.h"
#include "tools/base/numbers.h"
#include "tools/reader/symbols/symbols.h"

struct audit audit_start(const struct run *run, const struct filter *filter,
                         struct region_table *regions)
{
    struct audit audit = {.run = run, .filter = filter, .regions = regions};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct trace_identity *const identity = &run->images[index]->header.identity;
        number_map_insert(&audit.images, image_map_key(identity->key));
        if (identity->origin == TRACE_ORIGIN_EXEC)
            number_map_insert(&audit.execs, image_map_key(identity->creator_key));
    }
    for (size_t index = 0; index < run->unstarted_count; index++)
        number_map_insert(&audit.unstarted, image_map_key(run->unstarted[index]));
    return audit;
}

/* An image with neither a trace nor a notice has lost its records, if the shim could enter it. */
static void add_untraced(struct audit *audit, uint64_t key, const char *path,
                         const struct image *parent, const char *parent_id)
{
    const bool unstarted = number_map_find(&audit->unstarted, image_map_key(key));
    if (*path == '\0') {
        subjects_add(unstarted ? &audit->untraced : &audit->lost_children, "a fork of %s",
                     parent_id);
        return;
    }
    const char *const file =
        *path == '/'
            ? path
            : catalog_format(parent->catalog, "%s/%s", image_fact(parent, TRACE_FACT_CWD), path);
    const char *const obstacle = preloading_obstacle(file);
    subjects_add(unstarted || obstacle ? &audit->untraced : &audit->lost_children,
                 "%s (from %s%s%s)", path, parent_id, obstacle ? "; it " : "",
                 obstacle ? obstacle : "");
}

static void check_child(struct audit *audit, const struct thread *thread, const struct event *event)
{
    if (number_map_find(&audit->images, image_map_key(event->child.key)))
        return;
    char *const path = xstrndup(event->text.data, event->text.length);
    if (!event->child_followed)
        subjects_add(&audit->unfollowed, "%s (from %s)", path, thread->id);
    else if (!audit->run->single_file)
        add_untraced(audit, event->child.key, path, thread->image, thread->id);
    free(path);
}

void audit_event(struct audit *audit, const struct thread *thread, const struct event *event)
{
    for (uint32_t flags = event->gap.flags; flags; flags &= flags - 1)
        audit->flagged[__builtin_ctz(flags)]++;
    for (uint32_t flags = event->inner.flags; flags; flags &= flags - 1)
        audit->flagged[__builtin_ctz(flags)]++;
    if (event->kind == EVENT_CHILD)
        check_child(audit, thread, event);
    if (event->kind == EVENT_UNTRANSLATED)
        subjects_add(&audit->untranslated, "%s %s (%.*s)", thread->id,
                     location_phrase(event->frame, frame_locations(event->frame).items),
                     (int32_t)event->text.length, event->text.data);
}

static bool exec_was_followed(const struct audit *audit, const struct image *image)
{
    for (size_t index = 0; index < image->thread_count; index++)
        if (number_map_find(&audit->execs, image_map_key(image->threads[index].identity.key)))
            return true;
    return false;
}

/* Children leave by _exit as a rule, so that is worth a warning only in the first process. */
static void check_endings(struct audit *audit, struct warnings *warnings)
{
    const struct run *const run = audit->run;
    const struct image *const first_process = ending_of_first_process(run);
    struct subjects abrupt = {0};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        const uint32_t ending = image->header.ending;
        if (ending == TRACE_ENDING_NONE)
            subjects_add(&abrupt, "%s (%s)", image->id, image_program(image));
        else if (ending == TRACE_ENDING_IMMEDIATE_EXIT && image == first_process)
            warnings_add(
                warnings,
                "%s (%s) ended abruptly, by _exit(%u), so no exit handler ran. No record is "
                "lost by that",
                image->id, image_program(image), image->header.exit_status & 0xff);
        else if (ending == TRACE_ENDING_EXEC_UNFOLLOWED)
            subjects_add(&audit->unfollowed, "%s (from %s)", image->header.exec_path, image->id);
        else if (ending == TRACE_ENDING_EXEC && !run->single_file &&
                 !exec_was_followed(audit, image))
            add_untraced(audit, image->header.exec_key, image->header.exec_path, image, image->id);
    }
    warnings_add_about(warnings, &abrupt, "ended abruptly (killed, crashed or still running)",
                       "Every finished call is recorded; what ran after the last may not be");
    warnings_add_about(warnings, &audit->unfollowed,
                       "an exec dropped LD_PRELOAD and was not followed",
                       "What ran there is in no count");
    warnings_add_about(warnings, &audit->untraced, "started but left no trace",
                       "The shim was not loaded there, or the process ended before it could begin. "
                       "What ran there is in no count");
}

static const char *loss_text(uint32_t losses)
{
    static const char *const texts[] = {
        "the disk was nearly full",
        "the file size limit (ulimit -f) was reached",
        "the shim ran out of memory",
        "the trace file was moved or became unwritable",
        "a child could not create its trace file",
        "a hook was called from within the shim",
    };
    const uint32_t bit = (uint32_t)__builtin_ctz(losses);
    return bit < ARRAY_LENGTH(texts) ? texts[bit] : "for a reason that this detshim does not know";
}

/* Every warning from here means that the run is incomplete. */
static void find_missing_records(struct audit *audit, struct warnings *found)
{
    const struct run *const run = audit->run;
    struct subjects losses = {0};
    warnings_add_all(found, "", &run->unreadable);
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        if (image->cut)
            warnings_add(found, "%s is cut short at byte %s of %s; what came before is counted",
                         image->source.path, number_grouped(image->source.size).text,
                         number_grouped(image->header.file_size).text);
        if (image->damage)
            warnings_add(found, "%s; what could be read is counted", image->damage);
        for (uint32_t bits = image->header.losses; bits; bits &= bits - 1)
            subjects_add(&losses, "%s (%s)", image->id, loss_text(bits));
    }
    warnings_add_about(found, &losses, "records were lost", "The numbers are too low");
    warnings_add_about(
        found, &audit->lost_children, "a process has no trace file",
        "It could not write to the folder, or its file was removed; the numbers are too low");
    if (!run->single_file && run->images[0]->header.identity.origin != TRACE_ORIGIN_FIRST)
        warnings_add(found, "the trace file of the run's first process is missing");
}

static void check_flags(struct audit *audit)
{
    static const char *const reasons[] = {
        "the thread had left the translator",
        "the counter was not running or could not be read",
        "calls within them could not be recorded",
        "the thread ran uncounted before the shim first saw it",
    };
    for (size_t bit = 0; bit < INTERVAL_FLAG_BITS; bit++)
        if (audit->flagged[bit] > 0)
            warnings_add(&audit->warnings, "%s interval%s flagged as not exact: %s",
                         number_grouped(audit->flagged[bit]).text,
                         audit->flagged[bit] == 1 ? " is" : "s are",
                         bit < ARRAY_LENGTH(reasons) ? reasons[bit] : "for an unknown reason");
    warnings_add_about(&audit->warnings, &audit->untranslated, "code could not be translated",
                       "The thread went on uncounted from there");
}

/* Also passes on the shim's own warnings. */
static bool counter_is_exact(const struct run *run, struct warnings *warnings)
{
    bool exact = true;
    struct subjects other_counters = {0};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        const char *const counter = image_fact(image, TRACE_FACT_COUNTER);
        warnings_add_all(warnings, "", &image->warnings);
        if (*counter == '\0' && index > 0)
            continue; /* its definitions are lost, which `complete` tells */
        exact &= strcmp(image_fact(image, TRACE_FACT_EXACT), "1") == 0;
        if (strcmp(counter, run_fact(run, TRACE_FACT_COUNTER)) != 0)
            subjects_add(&other_counters, "%s (%s)", image->id, counter);
    }
    exact &= other_counters.count == 0;
    warnings_add_about(warnings, &other_counters, "some processes used another counter",
                       "Totals mix units; look at one with --process");
    return exact;
}

static void check_balance(struct audit *audit)
{
    struct subjects stray = {0};
    struct subjects open = {0};
    for (size_t index = 0; index < audit->regions->size; index++) {
        const struct region *const region = audit->regions->by_name[index];
        if (region && region->stray_ends)
            subjects_add(&stray, "`%s` (%s time%s)", region->name->text,
                         number_grouped(region->stray_ends).text, plural(region->stray_ends));
        if (region && region->left_open)
            subjects_add(&open, "`%s` (%s time%s)", region->name->text,
                         number_grouped(region->left_open).text, plural(region->left_open));
    }
    warnings_add_about(&audit->warnings, &stray,
                       "unbalanced markers, ended but not open on that thread",
                       "Such an end is ignored");
    warnings_add_about(&audit->warnings, &open, "unbalanced markers, begun but never ended",
                       "Each is counted up to the end of the region around it, or of its thread");
    if (audit->regions->too_deep)
        warnings_add(&audit->warnings, "regions nest more than %s deep; deeper ones are ignored",
                     number_grouped(MAX_REGION_DEPTH).text);
}

static void check_marker_pattern(struct audit *audit, struct span pattern)
{
    const struct run *const run = audit->run;
    const struct name *matched = NULL;
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        for (size_t match = 0; match < image->match_count; match++) {
            const struct span text = span_trim(span_of(image->matches[match].pattern));
            if (text.length != pattern.length || memcmp(text.data, pattern.data, text.length) != 0)
                continue;
            matched = image->matches[match].function;
            if (region_table_get(audit->regions, matched)->hit)
                return;
        }
    }
    if (matched)
        warnings_add(&audit->warnings,
                     "the marker `%.*s` was never hit, though it matched `%s`. The function was "
                     "not called, or its calls were inlined",
                     (int32_t)pattern.length, pattern.data, matched->text);
    else
        warnings_add(&audit->warnings,
                     "the marker `%.*s` matched no function. It may be inlined or stripped; "
                     "`nm -C` lists the names, and * matches any text",
                     (int32_t)pattern.length, pattern.data);
}

/* What was asked for and never happened. Only a whole run can tell. */
static void check_silence(struct audit *audit)
{
    const char *const hooks = run_fact(audit->run, TRACE_FACT_HOOKS);
    if (filter_is_set(audit->filter) || !audit->complete)
        return;
    if (!audit->allocator_used && list_has(hooks, "alloc"))
        warnings_add(&audit->warnings,
                     "no allocator calls were seen. The program may make none, or use an allocator "
                     "that it does not export: one that is linked statically and hidden, a pool "
                     "or garbage collector of its own, or mmap and brk");
    struct span patterns = span_of(run_fact(audit->run, TRACE_FACT_MARKERS));
    for (struct span pattern; list_next(&patterns, &pattern);)
        if (audit->warnings.count < MAX_WARNINGS)
            check_marker_pattern(audit, pattern);
}

void audit_finish(struct audit *audit, uint64_t flagged_intervals)
{
    struct warnings endings = {0};
    check_endings(audit, &endings);
    find_missing_records(audit, &audit->warnings);
    const uint64_t spanning_losses = audit->flagged[__builtin_ctz(TRACE_FLAG_RECORDS_LOST)];
    audit->complete = audit->warnings.count == 0 && spanning_losses == 0;
    check_flags(audit);
    warnings_add_all(&audit->warnings, "", &endings);
    warnings_free(&endings);
    audit->exact = counter_is_exact(audit->run, &audit->warnings) && flagged_intervals == 0;
    check_balance(audit);
    check_silence(audit);
    number_map_free(&audit->images);
    number_map_free(&audit->unstarted);
    number_map_free(&audit->execs);
}

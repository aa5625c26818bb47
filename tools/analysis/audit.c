#include "tools/analysis/audit.h"

#include "tools/analysis/preloading.h"
#include "tools/base/numbers.h"
#include "tools/reader/symbols/symbols.h"

#include <inttypes.h>

struct audit audit_start(const struct run *run, const struct filter *filter)
{
    struct audit audit = {.run = run, .filter = filter};
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        const struct trace_identity *const identity = &image->header.identity;
        number_map_insert(&audit.images, image_map_key(identity->key));
        if (identity->origin == TRACE_ORIGIN_EXEC)
            number_map_insert(&audit.execs, image_map_key(identity->creator_key));
        for (size_t child = 0; child < image->reaped_count; child++)
            number_map_insert(&audit.reaped, image_map_key(image->reaped[child]));
    }
    for (size_t index = 0; index < run->unstarted_count; index++)
        number_map_insert(&audit.unstarted, image_map_key(run->unstarted[index]));
    return audit;
}

__attribute__((format(printf, 5, 6))) static void add_cause(struct audit *audit,
                                                            enum cause_kind kind,
                                                            const struct image *image, bool taken,
                                                            const char *format, ...)
{
    char *subject;
    FORMAT_ARGUMENTS(subject, format);
    APPEND(
        audit->causes.items, audit->causes.count,
        (struct cause){kind, image, catalog_string(audit->run->catalog, span_of(subject)), !taken});
    free(subject);
}

/* An image with neither a trace nor a notice has lost its records, if the shim could enter it. */
static void add_untraced(struct audit *audit, const struct image *parent, const char *parent_id,
                         uint64_t key, const char *path, bool followed)
{
    const bool taken = filter_takes_untraced(audit->filter, parent, path);
    if (!followed) {
        add_cause(audit, CAUSE_NOT_FOLLOWED, parent, taken, "%s (from %s)", path, parent_id);
        return;
    }
    if (audit->run->single_file)
        return;
    const char *const file =
        *path == '/'
            ? path
            : catalog_format(parent->catalog, "%s/%s", image_fact(parent, TRACE_FACT_CWD), path);
    const char *const obstacle = *path ? preloading_obstacle(file) : NULL;
    const enum cause_kind kind = obstacle || number_map_find(&audit->unstarted, image_map_key(key))
                                     ? CAUSE_NOT_TRACED
                                     : CAUSE_TRACE_LOST;
    if (*path)
        add_cause(audit, kind, parent, taken, "%s (from %s%s%s)", path, parent_id,
                  obstacle ? "; it " : "", obstacle ? obstacle : "");
    else
        add_cause(audit, kind, parent, taken, "a fork of %s", parent_id);
}

static enum cause_kind cause_of_flag(uint32_t flag)
{
    switch (flag) {
    case TRACE_FLAG_UNTRANSLATED:
        return CAUSE_UNTRANSLATED;
    case TRACE_FLAG_COUNTER_OFF:
        return CAUSE_COUNTER_OFF;
    case TRACE_FLAG_RECORDS_LOST:
        return CAUSE_SPANS_LOSS;
    case TRACE_FLAG_LATE_START:
        return CAUSE_LATE_START;
    case TRACE_FLAG_CUT_OFF:
        return CAUSE_CUT_OFF;
    default:
        return CAUSE_UNKNOWN_FLAG;
    }
}

static void check_child(struct audit *audit, const struct thread *thread, const struct event *event)
{
    if (event->kind == EVENT_CHILD &&
        !number_map_find(&audit->images, image_map_key(event->child.key)))
        add_untraced(audit, thread->image, thread->id, event->child.key,
                     catalog_string(audit->run->catalog, event->text), event->child_followed);
}

/* A thread that the filter leaves out may have started a process that the filter would take. */
static void check_children_of_others(struct audit *audit, const struct image *image)
{
    for (size_t index = 0; index < image->thread_count; index++) {
        const struct thread *const thread = &image->threads[index];
        if (filter_takes_thread(audit->filter, thread))
            continue;
        struct cursor cursor;
        cursor_open(&cursor, thread);
        for (const struct event *event; (event = cursor_next(&cursor));)
            check_child(audit, thread, event);
    }
}

void audit_event(struct audit *audit, const struct thread *thread, const struct event *event)
{
    uint64_t *const known = &number_map_insert(&audit->flags, (uintptr_t)thread)->number;
    uint32_t flags = (event->gap.flags | event->inner.flags) & ~(uint32_t)*known;
    for (*known |= flags; flags; flags &= flags - 1)
        add_cause(audit, cause_of_flag(flags & -flags), thread->image, true, "%s",
                  thread_title(thread));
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

/* A process has its trace mapped for as long as it runs. */
static bool is_running_here(const struct image *image)
{
    char *const path = string_format("/proc/%" PRIu32 "/maps", image->header.pid);
    char *const name =
        string_format(TRACE_FILE_STEM, image->header.run_id, image->header.identity.key);
    FILE *const maps = fopen(path, "re");
    char *line = NULL;
    bool found = false;
    for (size_t size = 0; maps && !found && getline(&line, &size, maps) > 0;)
        found = strstr(line, name);
    if (maps)
        fclose(maps);
    free(line);
    free(name);
    free(path);
    return found;
}

static bool takes_any_thread(const struct filter *filter, const struct image *image)
{
    for (size_t index = 0; index < image->thread_count; index++)
        if (filter_takes_thread(filter, &image->threads[index]))
            return true;
    return false;
}

/* A process that was killed and then waited for has certainly ended. Whether it was computing at
 * that moment is in the flags of its threads. */
static void check_ending(struct audit *audit, const struct image *image, bool taken)
{
    const struct trace_header *const header = &image->header;
    if (header->ending == TRACE_ENDING_NONE &&
        !number_map_find(&audit->reaped, image_map_key(header->pid)))
        add_cause(audit, is_running_here(image) ? CAUSE_STILL_RUNNING : CAUSE_END_UNSEEN, image,
                  taken, "%s (%s)", image->id, image_program(image));
    else if (header->ending == TRACE_ENDING_EXEC_UNFOLLOWED ||
             (header->ending == TRACE_ENDING_EXEC && !exec_was_followed(audit, image)))
        add_untraced(audit, image, image->id, header->exec_key, header->exec_path,
                     header->ending == TRACE_ENDING_EXEC);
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
        "a seccomp filter forbids the shim's system calls",
        "the program rewrote the start of a hooked function",
    };
    const uint32_t bit = (uint32_t)__builtin_ctz(losses);
    return bit < ARRAY_LENGTH(texts) ? texts[bit] : "for a reason that this detshim does not know";
}

static void check_file(struct audit *audit, const struct image *image, bool taken)
{
    if (image->cut)
        add_cause(audit, CAUSE_DAMAGED_FILE, image, taken,
                  "%s is cut short at byte %s of %s; what came before is counted",
                  image->source.path, number_grouped(image->source.size).text,
                  number_grouped(image->header.file_size).text);
    if (image->damage)
        add_cause(audit, CAUSE_DAMAGED_FILE, image, taken, "%s; what could be read is counted",
                  image->damage);
    for (uint32_t bits = image->header.losses; bits; bits &= bits - 1)
        add_cause(audit, CAUSE_RECORDS_LOST, image, taken, "%s (%s)", image->id, loss_text(bits));
}

static void check_counters(struct audit *audit)
{
    const struct run *const run = audit->run;
    const char *const first = run_fact(run, TRACE_FACT_COUNTER);
    bool exact = true;
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        const char *const counter = image_fact(image, TRACE_FACT_COUNTER);
        if (*counter == '\0' && index > 0)
            continue; /* its definitions are lost, which is a cause of its own */
        exact &= strcmp(image_fact(image, TRACE_FACT_EXACT), "1") == 0;
        if (strcmp(counter, first) != 0)
            add_cause(audit, CAUSE_OTHER_COUNTER, image, takes_any_thread(audit->filter, image),
                      "%s (%s)", image->id, counter);
    }
    if (!exact)
        add_cause(audit, CAUSE_NOISY_COUNTER, NULL, true, "%s", first);
}

struct causes audit_finish(struct audit *audit, struct warnings *warnings)
{
    const struct run *const run = audit->run;
    for (size_t index = 0; index < run->unreadable.count; index++)
        add_cause(audit, CAUSE_UNREADABLE_FILE, NULL, true, "%s", run->unreadable.texts[index]);
    if (!run->single_file && run->images[0]->header.identity.origin != TRACE_ORIGIN_FIRST)
        add_cause(audit, CAUSE_UNREADABLE_FILE, NULL, true,
                  "the trace file of the run's first process is missing");
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        const bool taken = takes_any_thread(audit->filter, image);
        check_children_of_others(audit, image);
        check_file(audit, image, taken);
        check_ending(audit, image, taken);
    }
    check_counters(audit);
    causes_warn(&audit->causes, warnings);
    warnings_add_about(warnings, &audit->untranslated, "code could not be translated",
                       "The thread went on uncounted from there");
    for (size_t index = 0; index < run->image_count; index++)
        warnings_add_all(warnings, "", &run->images[index]->warnings);
    number_map_free(&audit->images);
    number_map_free(&audit->unstarted);
    number_map_free(&audit->execs);
    number_map_free(&audit->reaped);
    number_map_free(&audit->flags);
    return audit->causes;
}

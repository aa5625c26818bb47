/* The Trace Event Format of Perfetto and chrome://tracing, written as the run is read. One unit of
 * the counter is shown as a nanosecond, and every thread starts at 0. */
#include "tools/export/formats.h"

#include "tools/analysis/walk.h"
#include "tools/render/json.h"

#include <inttypes.h>

enum { HEAP_POINTS = 20000 }; /* about as many in the whole run */

/* The highest live heap since the last point that was written. */
struct heap_line {
    bool pending;
    uint64_t start;
    uint64_t highest;
    uint64_t latest;
    char *name; /* as JSON */
};

struct writer {
    FILE *stream;
    uint64_t heap_grain;
    char **names;              /* as JSON, by the name's index */
    const struct image *image; /* the last that was named */
};

/* Free it. */
static char *quoted(const char *text)
{
    json_t *const value = json_text(text);
    char *const json = json_dumps(value, JSON_ENCODE_ANY);
    json_decref(value);
    return json;
}

static const char *quoted_name(const struct writer *writer, const struct name *name)
{
    char **const known = &writer->names[name->index];
    if (!*known)
        *known = quoted(name->text);
    return *known;
}

/* Leaves the event's object open. Ids are logical, since an exec keeps its pid. */
static void start_event(const struct writer *writer, const struct track *track, char phase,
                        const char *name, uint64_t position)
{
    fprintf(writer->stream,
            ",\n{\"ph\":\"%c\",\"name\":%s,\"pid\":%zu,\"tid\":%zu,\"ts\":%" PRIu64 ".%03" PRIu64,
            phase, name, track->thread->image->position + 1, track->thread->position + 1,
            position / 1000, position % 1000);
}

static void print_title(const struct writer *writer, const struct track *track, const char *key,
                        const char *title)
{
    char *const name = quoted(title);
    start_event(writer, track, 'M', key, 0);
    fprintf(writer->stream, ",\"args\":{\"name\":%s}}", name);
    free(name);
}

static void print_begin(const struct writer *writer, const struct track *track,
                        const char *category, const char *name, uint64_t position)
{
    start_event(writer, track, 'B', name, position);
    fprintf(writer->stream, ",\"cat\":\"%s\"}", category);
}

static void print_end(const struct writer *writer, const struct track *track, const char *category,
                      const char *name, uint64_t start)
{
    start_event(writer, track, 'E', name, track_position(track));
    fprintf(writer->stream, ",\"cat\":\"%s\",\"args\":{\"count\":%" PRIu64 "}}", category,
            track_position(track) - start);
}

static void print_heap(const struct writer *writer, const struct track *track, uint64_t position,
                       uint64_t bytes)
{
    const struct heap_line *const line = track->data;
    start_event(writer, track, 'C', line->name, position);
    fprintf(writer->stream, ",\"args\":{\"bytes\":%" PRIu64 "}}", bytes);
}

static void flush_heap(const struct writer *writer, const struct track *track, uint64_t end)
{
    struct heap_line *const line = track->data;
    if (line->pending)
        print_heap(writer, track, line->start, line->highest);
    if (line->pending && line->latest != line->highest)
        print_heap(writer, track, end, line->latest);
    line->pending = false;
}

static void start_track(void *context, struct track *track)
{
    struct writer *const writer = context;
    const struct thread *const thread = track->thread;
    struct catalog *const catalog = thread->image->catalog;
    if (writer->image != thread->image)
        print_title(
            writer, track, "\"process_name\"",
            catalog_format(catalog, "%s (%s)", thread->image->id, image_program(thread->image)));
    writer->image = thread->image;
    print_title(writer, track, "\"thread_name\"", thread_title(thread));
    print_begin(writer, track, "thread", "\"whole thread\"", 0);
    struct heap_line *const line = xcalloc(1, sizeof *line);
    line->name = quoted(catalog_format(catalog, "live heap along %s", thread->id));
    track->data = line;
}

static void take_step(void *context, struct track *track, struct step *step)
{
    const struct writer *const writer = context;
    if (step->event->kind != EVENT_MARK)
        return;
    start_event(writer, track, 'i', quoted_name(writer, step->event->name), track_position(track));
    fputs(",\"cat\":\"mark\",\"s\":\"t\"}", writer->stream);
}

static void enter_region(void *context, struct track *track)
{
    print_begin(context, track, "region", quoted_name(context, track_innermost(track)->region),
                track_position(track));
}

static void leave_region(void *context, struct track *track)
{
    const struct visit *const visit = track_innermost(track);
    print_end(context, track, "region", quoted_name(context, visit->region), visit->start);
}

static void see_heap(void *context, struct track *track, uint64_t live_bytes)
{
    const struct writer *const writer = context;
    struct heap_line *const line = track->data;
    if (track_position(track) - line->start > writer->heap_grain)
        flush_heap(writer, track, line->start + writer->heap_grain);
    if (!line->pending)
        *line =
            (struct heap_line){.pending = true, .start = track_position(track), .name = line->name};
    line->highest = MAX(line->highest, live_bytes);
    line->latest = live_bytes;
}

static void end_track(void *context, struct track *track)
{
    const struct writer *const writer = context;
    struct heap_line *const line = track->data;
    flush_heap(writer, track, MIN(line->start + writer->heap_grain, track_position(track)));
    print_end(writer, track, "thread", "\"whole thread\"", 0);
    free(line->name);
    free(line);
}

/* Ends with a first event, so that every other can start with a comma. */
static void print_heading(const struct totals *totals, FILE *stream)
{
    const struct run *const run = totals->run;
    char *const command = quoted(run_command_line(run));
    char *const counter = quoted(run_counter_text(run, totals->exact, totals->complete));
    fprintf(stream,
            "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"command\":%s,\"counter\":%s},\n"
            "\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":%zu,"
            "\"tid\":0,\"ts\":0,\"args\":{\"sort_index\":-1}}",
            command, counter, run->images[0]->position + 1);
    free(command);
    free(counter);
}

void export_chrome(const struct export_request *request)
{
    const struct totals *const totals = request->totals;
    const size_t name_count = totals->run->catalog->name_count;
    struct writer writer = {.stream = request->stream,
                            .heap_grain = totals->total.count / HEAP_POINTS};
    writer.names = NEW_ARRAY(writer.names, name_count);
    print_heading(totals, writer.stream);
    walk_run(totals->run, totals->filter,
             &(struct visitor){.context = &writer,
                               .start_track = start_track,
                               .take_step = take_step,
                               .enter_region = enter_region,
                               .leave_region = leave_region,
                               .see_heap = see_heap,
                               .end_track = end_track});
    fputs("\n]}\n", writer.stream);
    for (size_t index = 0; index < name_count; index++)
        free(writer.names[index]);
    free(writer.names);
}

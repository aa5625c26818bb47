#include "shim/record/regions/markers.h"

#include "shim/common/settings.h"
#include "shim/core/intervals.h"
#include "shim/core/lifecycle.h"
#include "shim/record/events/marker_events.h"

#include <string.h>

static void write_marker(struct thread *thread, enum trace_tag edge, struct name *name,
                         enum trace_sharing sharing)
{
    marker_events_stop(thread);
    const uint32_t id = name_id(name);
    const struct instant now = instant_now(thread);
    const uint64_t gap = intervals_take(thread, now, now).gap;
    if (sharing)
        STREAM_WRITE(&thread->stream, edge, NUMBER(gap), NUMBER(id), NUMBER(sharing));
    else
        STREAM_WRITE(&thread->stream, edge, NUMBER(gap), NUMBER(id));
    if (settings.profile)
        LIFECYCLE_NOTIFY(marker_recorded, thread, edge, name);
    marker_events_start(thread);
}

void markers_share(struct thread *thread, struct name *region, bool begins_call)
{
    if (region == thread->shared_region)
        return;
    if (thread->shared_region)
        write_marker(thread, TRACE_END, thread->shared_region, TRACE_NOT_SHARED);
    thread->shared_region = region;
    if (region)
        write_marker(thread, TRACE_BEGIN, region,
                     begins_call ? TRACE_SHARED_CALL : TRACE_SHARED_RESUMED);
}

void markers_record(struct thread *thread, enum trace_tag edge, struct name *name)
{
    struct name *const shared = edge == TRACE_MARK ? NULL : thread->shared_region;
    if (shared)
        markers_share(thread, NULL, false);
    write_marker(thread, edge, name, TRACE_NOT_SHARED);
    if (shared)
        markers_share(thread, shared, false);
}

#define AFTER_BENCHMARK " > "

static const char *benchmark_name(void)
{
    const char *const name = settings.benchmark_plan.name;
    return name && *name ? name : NULL;
}

struct name *markers_name(struct span text)
{
    if (LIKELY(!benchmark_name()))
        return name_intern(text);
    char buffer[TRACE_MAX_TEXT + 1];
    struct text whole = text_in(buffer, sizeof buffer);
    text_format(&whole, "%s" AFTER_BENCHMARK "%.*s", benchmark_name(), (int)text.length, text.data);
    return name_intern(span_of(buffer));
}

const char *markers_own_text(const struct name *name)
{
    const char *const whole = name_text(name);
    const char *const rest = benchmark_name() ? string_after(whole, benchmark_name()) : NULL;
    const char *const own = rest ? string_after(rest, AFTER_BENCHMARK) : NULL;
    return own ? own : whole;
}

/* The program may reuse one buffer for many names, so a known pointer is checked by its text. */
static struct name *find_name(struct thread *thread, const char *text)
{
    struct name **const recent = &thread->recent_names[trace_recent_slot((uintptr_t)text)];
    if (!*recent || strcmp(markers_own_text(*recent), text) != 0) {
        const char *const end = memchr(text, '\0', TRACE_MAX_TEXT);
        *recent = markers_name((struct span){text, end ? (size_t)(end - text) : TRACE_MAX_TEXT});
    }
    return *recent;
}

void markers_record_text(struct thread *thread, enum trace_tag edge, const char *text)
{
    _Static_assert((size_t)RECENT_NAMES == TRACE_RECENT_ADDRESSES, "one name for each slot");
    if (settings.hooks & HOOKS_MARKER)
        markers_record(thread, edge, find_name(thread, text ? text : "(null)"));
}

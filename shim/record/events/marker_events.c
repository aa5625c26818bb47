#include "shim/record/events/marker_events.h"

#include "shim/base/memory.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/record/events/set.h"
#include "shim/trace/definitions.h"
#include "shim/trace/warning.h"

#include <sys/mman.h>

static struct event_set set SPARSE;
static uint32_t column_count;
static char warning[MESSAGE_SIZE];

void marker_events_choose(event_finder *libpfm, bool first)
{
    if (!*settings.events)
        return;
    struct text message = text_in(warning, sizeof warning);
    if (!event_set_choose(settings.events, libpfm, &set, &message)) {
        if (first)
            message_refuse(message.data);
        text_append(&message, "; this process has no further events");
        return;
    }
    column_count = event_set_column_count(&set);
    if (!first)
        *warning = '\0';
    else if (column_count && !message.length && !(settings.hooks & HOOKS_MARKER))
        text_append(&message, "DETSHIM_EVENTS is read at markers; add `marker` to DETSHIM_HOOKS");
}

void marker_events_give_warning(void)
{
    if (*warning)
        trace_warn("%s", warning);
}

static void define_events(void)
{
    for (uint32_t column = 0; column < column_count; column++)
        define_fact(TRACE_FACT_EVENT, event_set_column_name(&set, column));
    if (!column_count || set.topdown_method == TOPDOWN_NONE)
        return;
    char buffer[16];
    struct text method = text_in(buffer, sizeof buffer);
    text_format(&method, "%u", set.topdown_method);
    define_fact(TRACE_FACT_TOPDOWN, method.data);
}

/* A thread that never meets a marker costs no memory and no descriptor. */
static COLD struct event_reader *create_reader(void)
{
    uint8_t *const pages = memory_map(event_set_page_count(&set) * memory_page_size, PROT_NONE);
    struct event_reader *const reader = pages ? memory_keep(sizeof *reader) : NULL;
    if (reader)
        reader->pages = pages;
    return reader;
}

static void write_values(struct thread *thread)
{
    struct field fields[1 + EVENT_SET_MAX_VALUES];
    const uint32_t count = event_reader_stop(thread->events, &set);
    fields[0] = NUMBER(count);
    for (uint32_t index = 0; index < count; index++)
        fields[1 + index] = NUMBER(thread->events->values[index]);
    stream_write_fields(&thread->stream, TRACE_EVENTS, fields, 1 + count);
}

void marker_events_stop(struct thread *thread)
{
    if (column_count && (thread->events || (thread->events = create_reader())))
        write_values(thread);
}

void marker_events_start(struct thread *thread)
{
    if (thread->events)
        event_reader_start(thread->events, &set);
}

static void release(struct thread *thread)
{
    if (!thread->events)
        return;
    event_reader_close(thread->events, &set);
    *thread->events = (struct event_reader){.pages = thread->events->pages};
}

const struct lifecycle marker_events_lifecycle = {
    .file_started = define_events,
    .thread_reset = release,
    .thread_abandoned = release,
};

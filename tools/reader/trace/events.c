#include "tools/reader/trace/events.h"

void cursor_open(struct cursor *cursor, const struct thread *thread)
{
    *cursor =
        (struct cursor){.thread = thread, .stream = stream_open(thread->image, thread->chunks)};
}

void cursor_close(struct cursor *cursor)
{
    stream_close(&cursor->stream);
    cursor->ended = true;
}

static inline void start_event(struct cursor *cursor, enum event_kind kind)
{
    const struct catalog *const catalog = cursor->stream.image->catalog;
    struct event *const event = &cursor->event;
    event->kind = kind;
    event->gap = event->inner = (struct interval){0};
    event->name = catalog->no_name;
    event->stack = catalog->no_stack;
    event->stack_id = event->address = event->old_address = event->size = event->alignment = 0;
    event->marked_part = 0;
}

/* An index into an array of `count` things with ids: 0 if the definition was lost. */
static inline size_t take_id(struct cursor *cursor, struct fields *fields, size_t count)
{
    const uint64_t id = fields_number(fields);
    if (LIKELY(id < count))
        return id;
    stream_note_undefined(&cursor->stream);
    return 0;
}

static inline void take_stack(struct cursor *cursor, struct fields *fields)
{
    const struct image *const image = cursor->stream.image;
    cursor->event.stack_id = take_id(cursor, fields, image->stack_count);
    cursor->event.stack = image->stacks[cursor->event.stack_id];
}

/* False if the name was withdrawn. */
static bool take_name(struct cursor *cursor, struct fields *fields)
{
    const struct image *const image = cursor->stream.image;
    const struct name *const name = image->names[take_id(cursor, fields, image->name_count)];
    cursor->event.name = name ? name : cursor->event.name;
    return name;
}

static inline uint64_t take_address(struct trace_address_history *history, struct fields *fields)
{
    const uint64_t code = fields_number(fields);
    uint64_t address;
    if (code < TRACE_RECENT_ADDRESSES) {
        address = history->recent[code];
    } else if (code == TRACE_ADDRESS_VERBATIM) {
        address = fields_number(fields);
    } else {
        const uint64_t zigzag = code - TRACE_ADDRESS_FIRST_STEP;
        address = history->previous + TRACE_ADDRESS_STEP * (zigzag >> 1 ^ -(zigzag & 1));
    }
    trace_remember_address(history, address);
    return address;
}

static bool read_allocator_call(struct cursor *cursor, uint8_t number)
{
    struct stream *const stream = &cursor->stream;
    const struct image *const image = stream->image;
    if (UNLIKELY(number >= image->function_count || !image->functions[number].name)) {
        stream_note_undefined(stream);
        stream_reject_record(stream, "a call refers to no known function");
        return false;
    }
    const enum trace_role role = image->functions[number].role;
    struct event *const event = &cursor->event;
    struct fields fields = stream->fields; /* a copy can stay in registers */
    start_event(cursor, role == TRACE_ROLE_RELEASE  ? EVENT_RELEASE
                        : role == TRACE_ROLE_RESIZE ? EVENT_RESIZE
                                                    : EVENT_ALLOCATE);
    event->name = image->functions[number].name;
    event->gap.count = fields_number(&fields);
    event->inner.count = fields_number(&fields);
    event->address = take_address(&stream->addresses, &fields);
    if (role != TRACE_ROLE_RELEASE) {
        event->size = fields_number(&fields);
        take_stack(cursor, &fields);
    }
    if (role == TRACE_ROLE_ALLOCATE_ALIGNED)
        event->alignment = fields_number(&fields);
    if (role == TRACE_ROLE_RESIZE)
        event->old_address = take_address(&stream->addresses, &fields);
    if (UNLIKELY(fields.failed)) {
        stream_reject_record(stream, "a call is malformed");
        return false;
    }
    stream->fields.at = fields.at;
    return true;
}

/* A marker that was withdrawn is no event, and leaves its gap to the next one. */
static bool read_marker(struct cursor *cursor, struct fields *fields, enum event_kind kind)
{
    start_event(cursor, kind);
    cursor->event.gap.count = fields_number(fields);
    const bool stands = take_name(cursor, fields);
    cursor->event.sharing = kind == EVENT_BEGIN && fields_left(fields)
                                ? (enum trace_sharing)fields_number(fields)
                                : TRACE_NOT_SHARED;
    cursor->event.values = cursor->values;
    cursor->event.value_count = cursor->value_count;
    cursor->value_count = 0;
    if (!stands) {
        cursor->noted = true;
        cursor->note[0].count += cursor->event.gap.count;
    }
    return stands;
}

static void read_random(struct cursor *cursor, struct fields *fields)
{
    const struct image *const image = cursor->stream.image;
    struct event *const event = &cursor->event;
    start_event(cursor, EVENT_RANDOM);
    event->gap.count = fields_number(fields);
    event->inner.count = fields_number(fields);
    take_name(cursor, fields);
    event->size = fields_number(fields);
    event->defused = fields_number(fields);
    event->module = image->modules[take_id(cursor, fields, image->module_count)].module;
    take_stack(cursor, fields);
}

static void read_note(struct cursor *cursor, struct fields *fields)
{
    cursor->noted = true;
    cursor->note[0].flags |= (uint32_t)fields_number(fields);
    cursor->note[1].flags = (uint32_t)fields_number(fields);
    cursor->note[0].interrupts += fields_number(fields);
    cursor->note[1].interrupts = fields_number(fields);
}

static void read_values(struct cursor *cursor, struct fields *fields)
{
    cursor->value_count = fields_number_up_to(fields, TRACE_MAX_EVENTS);
    for (size_t index = 0; index < cursor->value_count; index++)
        cursor->values[index] = fields_number(fields);
}

static void read_untranslated(struct cursor *cursor, struct fields *fields)
{
    const struct image *const image = cursor->stream.image;
    start_event(cursor, EVENT_UNTRANSLATED);
    cursor->event.frame = image->frames[take_id(cursor, fields, image->frame_count)];
    cursor->event.text = fields_text(fields);
}

static void read_child(struct cursor *cursor, struct fields *fields)
{
    start_event(cursor, EVENT_CHILD);
    cursor->event.child.key = fields_number(fields);
    cursor->event.child.origin = (uint32_t)fields_number(fields);
    cursor->event.child_followed = fields_number(fields);
    cursor->event.text = fields_text(fields);
}

/* Whether the record is an event. */
static bool read_fields(struct cursor *cursor, uint8_t tag, struct fields *fields)
{
    switch (tag) {
    case TRACE_BEGIN:
        return read_marker(cursor, fields, EVENT_BEGIN);
    case TRACE_END:
        return read_marker(cursor, fields, EVENT_END);
    case TRACE_MARK:
        return read_marker(cursor, fields, EVENT_MARK);
    case TRACE_RANDOM:
        read_random(cursor, fields);
        return true;
    case TRACE_ORDER:
        start_event(cursor, EVENT_ORDER);
        cursor->event.stamp = fields_number(fields);
        return true;
    case TRACE_UNTRANSLATED:
        read_untranslated(cursor, fields);
        return true;
    case TRACE_CHILD:
        read_child(cursor, fields);
        return true;
    case TRACE_INTERVAL_NOTE:
        read_note(cursor, fields);
        return false;
    case TRACE_MARKED_PART:
        cursor->noted = true;
        cursor->marked_part = fields_number(fields);
        return false;
    case TRACE_EVENTS:
        read_values(cursor, fields);
        return false;
    default:
        return false;
    }
}

__attribute__((noinline)) static bool read_sized_record(struct cursor *cursor, uint8_t tag)
{
    struct fields fields = stream_take_sized(&cursor->stream);
    const bool is_event = read_fields(cursor, tag, &fields);
    if (fields.failed)
        stream_reject_record(&cursor->stream, "a record is malformed");
    return is_event && !fields.failed;
}

static void apply_note(struct cursor *cursor)
{
    struct event *const event = &cursor->event;
    struct interval *const intervals[] = {&event->gap, &event->inner};
    for (size_t index = 0; index < (event_has_inner(event) ? 2U : 1U); index++) {
        intervals[index]->count += cursor->note[index].count;
        intervals[index]->flags = cursor->note[index].flags;
        intervals[index]->interrupts = cursor->note[index].interrupts;
        cursor->interrupts += cursor->note[index].interrupts;
    }
    event->marked_part = cursor->marked_part;
    cursor->note[0] = cursor->note[1] = (struct interval){0};
    cursor->marked_part = 0;
    cursor->noted = false;
}

/* The last interval is what the thread's totals have beyond its records, so it is known only if
 * every record was read. */
COLD static void end_thread(struct cursor *cursor)
{
    const struct stream *const stream = &cursor->stream;
    struct event *const event = &cursor->event;
    start_event(cursor, EVENT_THREAD_END);
    event->cut_off = true;
    event->gap = cursor->note[0].count ? cursor->note[0] : event->gap;
    if (stream->chunks.count > 0) {
        const struct chunk *const last = &stream->chunks.items[stream->chunks.count - 1];
        const struct trace_chunk *const totals = &last->header;
        if (totals->thread_ended && totals->thread_ended != trace_totals_check(totals))
            image_note_damage(stream->image, last->offset,
                              "the thread's totals fail their checksum");
        const bool whole = !stream->skipped && !last->cut && !stream->image->damage &&
                           (totals->thread_ended || !stream->image->cut);
        event->cut_off = !totals->thread_ended;
        event->gap.flags |= totals->final_flags;
        if (whole && totals->final_count > cursor->count)
            event->gap.count = totals->final_count - cursor->count;
        if (whole && totals->final_interrupts > cursor->interrupts)
            event->gap.interrupts = totals->final_interrupts - cursor->interrupts;
    }
    cursor->count += event->gap.count;
    cursor_close(cursor);
}

const struct event *cursor_next(struct cursor *cursor)
{
    struct event *const event = &cursor->event;
    if (UNLIKELY(cursor->ended))
        return NULL;
    while (stream_has_record(&cursor->stream)) {
        const uint8_t tag = *cursor->stream.fields.at++;
        if (tag < TRACE_FIRST_SIZED_TAG ? read_allocator_call(cursor, tag)
                                        : read_sized_record(cursor, tag)) {
            if (UNLIKELY(cursor->noted) && event_has_gap(event))
                apply_note(cursor);
            cursor->count += event->gap.count + event->inner.count;
            return event;
        }
    }
    end_thread(cursor);
    return event;
}

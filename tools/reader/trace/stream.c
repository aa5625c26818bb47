#include "tools/reader/trace/stream.h"

/* Small, since every thread of a process is open at once. In a pack a window is a whole chunk,
 * because coming back for more might mean unpacking a block again. */
enum { WINDOW_SIZE = 16 << 10 };

struct stream stream_open(struct image *image, struct chunk_list chunks)
{
    return (struct stream){.image = image, .chunks = chunks};
}

void stream_close(struct stream *stream)
{
    free(stream->window);
    stream->window = NULL;
    stream->window_size = 0;
    stream->fields = (struct fields){0};
}

static const struct chunk *current_chunk(const struct stream *stream)
{
    return &stream->chunks.items[stream->chunks_entered - 1];
}

static uint64_t records_offset(const struct chunk *chunk)
{
    return chunk->offset + sizeof chunk->header;
}

static uint64_t offset_in_file(const struct stream *stream)
{
    const struct chunk *const chunk = current_chunk(stream);
    return records_offset(chunk) + chunk->header.used - stream->unread -
           fields_left(&stream->fields);
}

static void leave_chunk(struct stream *stream)
{
    stream->fields = (struct fields){0};
    stream->unread = 0;
    stream->skipped = true;
}

void stream_reject_record(struct stream *stream, const char *why)
{
    if (!current_chunk(stream)->cut)
        image_note_damage(stream->image, offset_in_file(stream), why);
    leave_chunk(stream);
}

void stream_note_undefined(struct stream *stream)
{
    if (!stream->image->cut && !stream->image->header.losses)
        image_note_damage(stream->image, offset_in_file(stream),
                          "a record refers to something that is not defined");
}

/* Moves the window to the next record, and makes it hold at least `wanted` bytes if the chunk has
 * that many left. */
static void slide_window(struct stream *stream, size_t wanted)
{
    const uint64_t offset = offset_in_file(stream);
    const size_t kept = fields_left(&stream->fields);
    const size_t left = kept + stream->unread;
    const size_t size = stream->image->source.pack ? left : MIN(left, MAX(wanted, WINDOW_SIZE));
    if (size > stream->window_size) {
        stream->window = xrealloc(stream->window, size);
        stream->window_size = size;
    }
    if (!source_read(&stream->image->source, offset, stream->window, size)) {
        stream_reject_record(stream, "it cannot be read");
        return;
    }
    stream->fields = fields_in(stream->window, size);
    stream->unread = (uint32_t)(left - size);
    stream->bytes_read += size - kept;
}

static bool seal_holds(const struct stream *stream, const struct chunk *chunk)
{
    static uint8_t records[TRACE_MAX_CHUNK_SIZE];
    const uint32_t sealed = (uint32_t)chunk->header.seal;
    if (sealed == 0 || sealed > chunk->header.used) /* the second only where the file is cut */
        return true;
    return source_read(&stream->image->source, records_offset(chunk), records, sealed) &&
           trace_checksum(records, sealed) == chunk->header.seal >> 32;
}

/* A chunk is sealed whole before its stream moves on. */
static bool is_left_unsealed(const struct stream *stream, const struct chunk *chunk)
{
    return stream->chunks_entered < stream->chunks.count &&
           (uint32_t)chunk->header.seal != chunk->header.used;
}

/* A `used` that is too high takes in zeros, which would read as calls. No real call starts with a
 * tag, a gap and an inner count of 0 in a thread that is being translated. */
static bool has_blank_tail(const struct stream *stream, const struct chunk *chunk)
{
    const uint32_t sealed = (uint32_t)chunk->header.seal;
    uint8_t start[3];
    return chunk->header.used >= sealed + sizeof start &&
           source_read(&stream->image->source, records_offset(chunk) + sealed, start,
                       sizeof start) &&
           (start[0] | start[1] | start[2]) == 0 &&
           strcmp(image_fact(stream->image, TRACE_FACT_COUNTER), "instructions:soft") == 0 &&
           chunk->header.final_flags == 0;
}

static void enter_next_chunk(struct stream *stream)
{
    const struct chunk *const chunk = &stream->chunks.items[stream->chunks_entered++];
    stream->addresses = (struct trace_address_history){0};
    stream->unread = chunk->header.used;
    if (is_left_unsealed(stream, chunk) || has_blank_tail(stream, chunk) ||
        !seal_holds(stream, chunk)) {
        image_note_damage(stream->image, chunk->offset, "the chunk there fails its checksum");
        leave_chunk(stream);
    }
}

bool stream_refill(struct stream *stream)
{
    for (;;) {
        if (stream->unread > 0)
            slide_window(stream, LONGEST_UNSIZED_RECORD);
        if (fields_left(&stream->fields) > 0)
            return true;
        if (stream->chunks_entered == stream->chunks.count)
            return false;
        enter_next_chunk(stream);
    }
}

struct fields stream_take_sized(struct stream *stream)
{
    const uint64_t size = fields_number(&stream->fields);
    if (!stream->fields.failed && size > fields_left(&stream->fields) && stream->unread > 0)
        slide_window(stream, size);
    if (stream->fields.failed || !stream->fields.at || size > fields_left(&stream->fields))
        return (struct fields){.failed = true};
    stream->fields.at += size;
    return fields_in(stream->fields.at - size, size);
}

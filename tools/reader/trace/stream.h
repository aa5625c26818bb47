/* The records of one stream, through a small window. A chunk whose checksum is wrong is skipped,
 * and so is the rest of one with a record that makes no sense. */
#ifndef TOOLS_READER_TRACE_STREAM_H
#define TOOLS_READER_TRACE_STREAM_H

#include "tools/base/fields.h"
#include "tools/reader/trace/image.h"

/* An allocator call: a tag, six numbers, and two more for addresses that are written out. */
enum { LONGEST_UNSIZED_RECORD = 1 + 8 * TRACE_MAX_NUMBER_SIZE };

struct stream {
    struct fields fields; /* what is left of the window */
    struct trace_address_history addresses;
    struct image *image;
    struct chunk_list chunks;
    size_t chunks_entered;
    uint8_t *window;
    size_t window_size;
    uint32_t unread; /* of the current chunk's records, beyond the window */
    bool skipped;    /* records were passed over */
    uint64_t bytes_read;
};

struct stream stream_open(struct image *image, struct chunk_list chunks);
void stream_close(struct stream *stream);

bool stream_refill(struct stream *stream);

/* False at the end. Otherwise `fields` starts with a tag, and holds the whole record if that is an
 * allocator call. */
static inline bool stream_has_record(struct stream *stream)
{
    return LIKELY(fields_left(&stream->fields) >= LONGEST_UNSIZED_RECORD) || stream_refill(stream);
}

/* After a sized tag: takes the record's fields off the stream. They last until the next record. */
struct fields stream_take_sized(struct stream *stream);

/* Notes the damage and moves to the next chunk. */
void stream_reject_record(struct stream *stream, const char *why);
/* Notes that a record has an id with no definition, unless a cut or a loss explains that. */
void stream_note_undefined(struct stream *stream);

#endif

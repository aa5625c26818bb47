/* Writing records into one stream of the trace. A stream has one writer at a time. */
#ifndef SHIM_TRACE_STREAM_H
#define SHIM_TRACE_STREAM_H

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "shim/common/text.h"

struct stream {
    uint8_t *cursor;
    uint8_t *limit;
    struct trace_chunk *chunk; /* never NULL once the stream is open */
    struct trace_address_history addresses;
    void *window;
    bool stopped;
    struct trace_chunk stand_in; /* while there is no chunk in the file */
};

/* Starts a stream with a chunk. The structure is zeroed or was used for a stream that has ended, in
 * which case the rest of its window is used. */
void stream_open(struct stream *stream, uint32_t number);

/* Lets go of the window without touching it: after a fork it belongs to the parent. */
void stream_abandon(struct stream *stream);

/* Covers the records so far with a checksum. */
void stream_seal(struct stream *stream);

uint8_t *stream_next_chunk(struct stream *stream, size_t size);

/* Room for a record of up to `size` bytes, or NULL once recording has stopped. */
static inline uint8_t *stream_reserve(struct stream *stream, size_t size)
{
    return LIKELY((size_t)(stream->limit - stream->cursor) >= size)
               ? stream->cursor
               : stream_next_chunk(stream, size);
}

static inline void stream_commit(struct stream *stream, uint8_t *end)
{
    stream->cursor = end;
    __atomic_store_n(&stream->chunk->used, (uint32_t)(end - (uint8_t *)(stream->chunk + 1)),
                     __ATOMIC_RELEASE);
}

static inline uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; UNLIKELY(number >= 0x80); number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static ALWAYS_INLINE uint8_t *put_address(uint8_t *at, struct trace_address_history *history,
                                          uint64_t address)
{
    const uint32_t slot = trace_recent_slot(address);
    const int64_t distance = (int64_t)(address - history->previous);
    const int64_t steps = distance / TRACE_ADDRESS_STEP;
    if (history->recent[slot] == address)
        *at++ = (uint8_t)slot;
    else if (distance % TRACE_ADDRESS_STEP == 0)
        at = put_number(at, TRACE_ADDRESS_FIRST_STEP +
                                ((uint64_t)steps << 1 ^ (uint64_t)(steps >> 63)));
    else
        at = put_number(put_number(at, TRACE_ADDRESS_VERBATIM), address);
    trace_remember_address(history, address);
    return at;
}

/* A field of a sized record: a text if `text.data` is set, and otherwise a number. */
struct field {
    uint64_t number;
    struct span text;
};

#define NUMBER(value) ((struct field){.number = (uint64_t)(value)})
#define TEXT(string) ((struct field){.text = span_of(string)})
#define BYTES(span) ((struct field){.text = (span)})

/* False once recording has stopped. */
bool stream_write_fields(struct stream *stream, enum trace_tag tag, const struct field *fields,
                         size_t count);

#define STREAM_WRITE(stream, tag, ...)                                                             \
    stream_write_fields(stream, tag, (const struct field[]){__VA_ARGS__},                          \
                        sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field))

#endif

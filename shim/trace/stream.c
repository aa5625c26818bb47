#include "shim/trace/stream.h"

#include "shim/base/memory.h"
#include "shim/trace/file.h"

#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_USEFUL_CHUNK = 256 };

static void write_into(struct stream *stream, struct trace_chunk *chunk)
{
    stream->chunk = chunk;
    stream->cursor = (uint8_t *)(chunk + 1);
    stream->limit = (uint8_t *)chunk + chunk->size;
    stream->addresses = (struct trace_address_history){0};
}

void stream_seal(struct stream *stream)
{
    struct trace_chunk *const chunk = stream->chunk;
    const uint32_t used = chunk->used;
    if (used != (uint32_t)chunk->seal)
        __atomic_store_n(&chunk->seal, (uint64_t)trace_checksum(chunk + 1, used) << 32 | used,
                         __ATOMIC_RELEASE);
}

/* A chunk outside a window stays mapped, but need not stay in the process's memory. */
static void release_pages(const struct trace_chunk *chunk)
{
    const uintptr_t start = round_up((uintptr_t)chunk, memory_page_size);
    if ((uintptr_t)chunk + chunk->size > start)
        SYSTEM_CALL(SYS_madvise, start, (uintptr_t)chunk + chunk->size - start, MADV_DONTNEED);
}

static struct trace_chunk *add_chunk(struct stream *stream, size_t size,
                                     const struct trace_chunk *start)
{
    struct trace_chunk *const ready = trace_file_take_ready_chunk(size, start);
    if (ready)
        return ready;
    if (!stream->window)
        stream->window = trace_file_reserve_window();
    if (!stream->window)
        release_pages(stream->chunk);
    return trace_file_add_chunk(stream->window, size, start);
}

/* Chunks double in size, so that a thread that does little takes little of the file. */
COLD uint8_t *stream_next_chunk(struct stream *stream, size_t size)
{
    if (stream->stopped)
        return NULL;
    stream_seal(stream);
    struct trace_chunk start = *stream->chunk;
    start.used = 0;
    start.seal = 0;
    size = round_up(size + sizeof start, memory_page_size);
    if (size < 2 * (size_t)start.size)
        size = round_up(2 * (size_t)start.size, memory_page_size);
    if (size > TRACE_WINDOW_SIZE)
        size = TRACE_WINDOW_SIZE;
    struct trace_chunk *const chunk = add_chunk(stream, size, &start);
    if (!chunk) {
        stream->stopped = true;
        stream->limit = stream->cursor;
        stream->chunk->final_flags |= TRACE_FLAG_RECORDS_LOST;
        if (stream->chunk->thread_ended)
            stream->chunk->thread_ended = trace_totals_check(stream->chunk);
        return NULL;
    }
    write_into(stream, chunk);
    return stream->cursor;
}

/* The new header is whole before the old chunk shrinks to reveal it. */
static bool take_rest_of_chunk(struct stream *stream, const struct trace_chunk *start)
{
    struct trace_chunk *const old = stream->chunk;
    if (!old || stream->stopped)
        return false;
    const size_t kept = round_up(sizeof *old + old->used, TRACE_CHUNK_ALIGNMENT);
    if (old->size < kept + SMALLEST_USEFUL_CHUNK)
        return false;
    struct trace_chunk *const chunk = (struct trace_chunk *)((uint8_t *)old + kept);
    *chunk = *start;
    chunk->size = old->size - (uint32_t)kept;
    __atomic_store_n(&old->size, (uint32_t)kept, __ATOMIC_RELEASE);
    write_into(stream, chunk);
    return true;
}

void stream_open(struct stream *stream, uint32_t number)
{
    const struct trace_chunk start = {.magic = TRACE_CHUNK_MAGIC, .stream = number};
    if (take_rest_of_chunk(stream, &start))
        return;
    stream->stand_in = start;
    stream->chunk = &stream->stand_in;
    stream->cursor = stream->limit = NULL;
    stream->stopped = false;
    stream_next_chunk(stream, 0);
}

void stream_abandon(struct stream *stream)
{
    if (stream->window)
        memory_vacate(stream->window, TRACE_WINDOW_SIZE);
    stream->chunk = &stream->stand_in;
    stream->cursor = stream->limit = NULL;
    stream->stopped = true;
}

static size_t number_size(uint64_t number)
{
    return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

static size_t text_length(const struct field *field)
{
    return field->text.length < TRACE_MAX_TEXT ? field->text.length : TRACE_MAX_TEXT;
}

bool stream_write_fields(struct stream *stream, enum trace_tag tag, const struct field *fields,
                         size_t count)
{
    size_t size = 0;
    for (const struct field *field = fields; field < fields + count; field++)
        size += field->text.data ? number_size(text_length(field)) + text_length(field)
                                 : number_size(field->number);
    uint8_t *at = stream_reserve(stream, 1 + number_size(size) + size);
    if (!at)
        return false;
    *at++ = (uint8_t)tag;
    at = put_number(at, size);
    for (const struct field *field = fields; field < fields + count; field++) {
        at = put_number(at, field->text.data ? text_length(field) : field->number);
        if (field->text.data)
            at = (uint8_t *)memcpy(at, field->text.data, text_length(field)) + text_length(field);
    }
    stream_commit(stream, at);
    return true;
}

#include "tools/export/pack.h"

#include "tools/base/message.h"
#include "tools/reader/pack/pack.h"
#include "tools/reader/pack/pack_columns.h"
#include "tools/reader/trace/kept_symbols.h"
#include "tools/reader/trace/notices.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 9, PIECE_SIZE = TRACE_MAX_CHUNK_SIZE };

struct packer {
    FILE *stream;
    ZSTD_CCtx *compressor;
    struct pack_columns block;
    uint8_t *piece; /* PIECE_SIZE bytes */
    uint64_t written;
    struct progress progress;
};

static void write_bytes(struct packer *packer, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, packer->stream);
    packer->written += size;
}

/* With room enough, zstd fails only for lack of memory. */
static void compress(struct packer *packer, const void *bytes, size_t size,
                     ZSTD_EndDirective directive, struct buffer *frame)
{
    ZSTD_inBuffer input = {bytes, size, 0};
    for (size_t pending = 1; pending > 0 || input.pos < input.size;) {
        const size_t room = ZSTD_CStreamOutSize();
        ZSTD_outBuffer output = {buffer_extend(frame, room), room, 0};
        pending = ZSTD_compressStream2(packer->compressor, &output, &input, directive);
        if (ZSTD_isError(pending))
            xmalloc_failed(size);
        frame->size -= room - output.pos;
    }
}

/* Each column is flushed, so that it gets entropy tables of its own. */
static struct buffer compress_columns(struct packer *packer)
{
    struct buffer frame = {0};
    for (size_t index = 0; index < PACK_COLUMN_COUNT; index++) {
        struct buffer *const column = &packer->block.columns[index];
        struct buffer text = {0};
        buffer_put_text(&text, (struct span){(const char *)column->data, column->size});
        compress(packer, text.data, text.size,
                 index + 1 < PACK_COLUMN_COUNT ? ZSTD_e_flush : ZSTD_e_end, &frame);
        free(text.data);
        free(column->data);
    }
    return frame;
}

static void finish_block(struct packer *packer)
{
    const size_t unpacked_size = packer->block.unpacked_size;
    const struct buffer frame = compress_columns(packer);
    const size_t least_size = unpacked_size / PACK_MAX_EXPANSION;
    const size_t padding = least_size > frame.size ? least_size - frame.size : 0;
    const struct pack_block_header header = {ZSTD_MAGIC_SKIPPABLE_START,
                                             (uint32_t)(2 * sizeof(uint32_t) + padding),
                                             (uint32_t)frame.size, (uint32_t)unpacked_size};
    write_bytes(packer, &header, sizeof header);
    for (size_t index = 0; index < padding; index++)
        write_bytes(packer, "", 1);
    write_bytes(packer, frame.data, frame.size);
    free(frame.data);
    packer->block = (struct pack_columns){0};
}

/* At most PIECE_SIZE bytes. They are records if there are roles. */
static void add_piece(struct packer *packer, const uint8_t *bytes, size_t size, struct span roles)
{
    if (packer->block.unpacked_size + size > PACK_BLOCK_SIZE)
        finish_block(packer);
    if (roles.data)
        pack_columns_add_records(&packer->block, bytes, size, roles);
    else
        pack_columns_add_bytes(&packer->block, bytes, size);
    progress_show_part(&packer->progress, size);
    packer->progress.done += size;
}

/* Frees the buffer. */
static void add_buffer(struct packer *packer, struct buffer buffer)
{
    for (size_t done = 0; done < buffer.size; done += PIECE_SIZE)
        add_piece(packer, buffer.data + done, MIN(PIECE_SIZE, buffer.size - done),
                  (struct span){0});
    free(buffer.data);
}

static bool add_range(struct packer *packer, const struct source *source, uint64_t start,
                      uint64_t end, struct span roles)
{
    for (; start < end; start += PIECE_SIZE) {
        const size_t size = MIN(PIECE_SIZE, end - start);
        if (!source_read(source, start, packer->piece, size)) {
            message_error("cannot read %s any more", source->path);
            return false;
        }
        add_piece(packer, packer->piece, size, roles);
    }
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    return COMPARE(((const struct chunk *)left)->offset, ((const struct chunk *)right)->offset);
}

/* Adds the file from `*done` to the end of the table's rows, unless they are not of a size that
 * pack_columns_add_rows takes. */
static bool add_table(struct packer *packer, const struct source *source, const struct chunk *chunk,
                      uint64_t *done)
{
    struct trace_table_chunk head;
    if (chunk->header.used <= sizeof head.table ||
        !source_read(source, chunk->offset, &head, sizeof head))
        return true;
    const size_t size = chunk->header.used - sizeof head.table;
    const size_t row_size = head.table.row_size;
    const uint64_t rows = chunk->offset + sizeof head;
    if (row_size == 0 || row_size % sizeof(uint32_t) || row_size > PACK_MOST_ROW_SIZE ||
        size % row_size)
        return true;
    if (!add_range(packer, source, *done, rows, (struct span){0}))
        return false;
    *done = rows;
    if (!source_read(source, rows, packer->piece, size))
        return true;
    if (packer->block.unpacked_size + size > PACK_BLOCK_SIZE)
        finish_block(packer);
    pack_columns_add_rows(&packer->block, packer->piece, size, row_size);
    packer->progress.done += size;
    *done += size;
    return true;
}

static bool add_image(struct packer *packer, const struct image *image)
{
    char roles[TRACE_MAX_FUNCTIONS];
    for (size_t number = 0; number < image->function_count; number++)
        roles[number] = (char)image->functions[number].role;
    struct chunk *chunks = NULL;
    size_t chunk_count = 0;
    for (size_t index = 0; index < image->chunk_count; index++)
        if (image->chunks[index].header.stream != TRACE_DEFINITION_STREAM)
            APPEND(chunks, chunk_count, image->chunks[index]);
    SORT(chunks, chunk_count, compare_offsets);
    uint64_t done = 0;
    bool readable = true;
    for (size_t index = 0; readable && index < chunk_count; index++) {
        if (chunks[index].header.stream == TRACE_TABLE_STREAM) {
            readable = add_table(packer, &image->source, &chunks[index], &done);
            continue;
        }
        const uint64_t records = chunks[index].offset + sizeof(struct trace_chunk);
        const uint64_t end = records + chunks[index].header.used;
        readable = add_range(packer, &image->source, done, records, (struct span){0}) &&
                   add_range(packer, &image->source, records, end,
                             (struct span){roles, image->function_count});
        done = end;
    }
    free(chunks);
    return readable &&
           add_range(packer, &image->source, done, image->source.size, (struct span){0});
}

static void put_member(struct buffer *list, enum pack_member_kind kind, const char *name,
                       uint64_t size)
{
    buffer_put_number(list, kind);
    buffer_put_text(list, span_of(name));
    buffer_put_number(list, size);
}

static struct buffer list_members(struct run *const *runs, size_t run_count, size_t symbols_size)
{
    struct buffer list = {0};
    put_member(&list, PACK_SYMBOLS, "symbols", symbols_size);
    for (size_t index = 0; index < run_count; index++) {
        const struct run *const run = runs[index];
        for (size_t image = 0; image < run->image_count; image++)
            put_member(&list, PACK_TRACE, path_last_part(run->images[image]->source.path),
                       run->images[image]->source.size);
        for (size_t file = 0; file < run->unreadable.count; file++)
            put_member(&list, PACK_UNREADABLE, run->unreadable.texts[file], 0);
        for (size_t file = 0; file < run->files.count; file++) {
            char *const line = named_file_line(&run->files.items[file]);
            put_member(&list, PACK_NAMED_FILE, line, 0);
            free(line);
        }
        for (size_t image = 0; image < run->unstarted_count; image++) {
            char *const name = notice_name(run->id, run->unstarted[image]);
            put_member(&list, PACK_NOTICE, name, 0);
            free(name);
        }
    }
    struct buffer text = {0};
    buffer_put_text(&text, (struct span){(const char *)list.data, list.size});
    free(list.data);
    return text;
}

static void write_header(struct packer *packer)
{
    const struct pack_header header = {PACK_MAGIC, PACK_VERSION};
    struct buffer frame = {0};
    compress(packer, &header, sizeof header, ZSTD_e_end, &frame);
    write_bytes(packer, frame.data, frame.size);
    free(frame.data);
}

uint64_t pack_write(struct run *const *runs, size_t run_count, FILE *stream)
{
    struct packer packer = {stream, ZSTD_createCCtx(), .piece = xmalloc(PIECE_SIZE),
                            .progress.work = "Packing"};
    if (!packer.compressor)
        xmalloc_failed(PIECE_SIZE);
    ZSTD_CCtx_setParameter(packer.compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(packer.compressor, ZSTD_c_checksumFlag, 1);
    for (size_t index = 0; index < run_count; index++)
        packer.progress.total += run_size(runs[index]);
    const struct buffer symbols = kept_symbols_encode(runs, run_count);
    write_header(&packer);
    add_buffer(&packer, list_members(runs, run_count, symbols.size));
    add_buffer(&packer, symbols);
    bool readable = true;
    for (size_t index = 0; index < run_count; index++)
        for (size_t image = 0; readable && image < runs[index]->image_count; image++)
            readable = add_image(&packer, runs[index]->images[image]);
    finish_block(&packer);
    ZSTD_freeCCtx(packer.compressor);
    free(packer.piece);
    return readable ? packer.written : 0;
}

#include "tools/reader/trace/image.h"

#include "tools/base/fields.h"
#include "tools/base/numbers.h"

#include <ctype.h>
#include <inttypes.h>

static char *read_header(const struct source *source, struct trace_header *header)
{
    const size_t size = MIN(source->size, sizeof *header);
    if (size == 0)
        return xstrdup("is empty");
    if (!source_read(source, 0, header, size))
        return xstrdup("cannot be read");
    if (memcmp(header->magic, TRACE_MAGIC, MIN(size, sizeof header->magic)) != 0)
        return xstrdup("is not a detshim trace");
    if (header->version > TRACE_VERSION)
        return string_format("has trace format version %" PRIu32 ", and this detshim reads up to "
                             "version %d; use a newer detshim",
                             header->version, TRACE_VERSION);
    if (size < sizeof *header)
        return string_format("is cut short at byte %zu, within its header", size);
    if (header->checksum != trace_checksum(header, offsetof(struct trace_header, checksum)) ||
        header->header_size < sizeof *header || header->version == 0)
        return xstrdup("is damaged in its header, at byte 0");
    header->exec_path[sizeof header->exec_path - 1] = '\0';
    return NULL;
}

void image_note_damage(struct image *image, uint64_t offset, const char *what)
{
    if (!image->damage)
        image->damage = string_format("%s is damaged at byte %s: %s", image->source.path,
                                      number_grouped(offset).text, what);
}

static bool is_valid_chunk(const struct trace_chunk *chunk)
{
    return chunk->magic == TRACE_CHUNK_MAGIC && chunk->size >= sizeof *chunk &&
           chunk->size <= TRACE_MAX_CHUNK_SIZE && chunk->size % TRACE_CHUNK_ALIGNMENT == 0 &&
           chunk->used <= chunk->size - sizeof *chunk && (uint32_t)chunk->seal <= chunk->used;
}

/* Where the next chunk after damage may start, or the end of the file. */
static uint64_t seek_chunk_magic(const struct source *source, uint64_t offset)
{
    uint32_t words[1024];
    const size_t step = TRACE_CHUNK_ALIGNMENT / sizeof *words;
    for (; offset < source->size; offset += sizeof words) {
        const size_t size = MIN(sizeof words, source->size - offset);
        if (!source_read(source, offset, words, size))
            continue;
        for (size_t index = 0; index < size / sizeof *words; index += step)
            if (words[index] == TRACE_CHUNK_MAGIC)
                return offset + index * sizeof *words;
    }
    return source->size;
}

static void add_chunk(struct image *image, struct trace_chunk header, uint64_t offset)
{
    const uint64_t present = image->source.size - offset - sizeof header;
    struct chunk chunk = {header, offset, .cut = present < header.used};
    if (chunk.cut)
        chunk.header.used = (uint32_t)present;
    APPEND(image->chunks, image->chunk_count, chunk);
}

/* The header's file_size has no checksum, so it is checked against the chunks. A process
 * that is still running may have a chunk that its header does not yet know. */
static void check_end_of_chunks(struct image *image, uint64_t end)
{
    struct trace_chunk next;
    const bool more = image->header.ending != TRACE_ENDING_NONE &&
                      source_read(&image->source, end, &next, sizeof next) &&
                      is_valid_chunk(&next) && next.used > 0;
    if (!image->cut && (more || end != image->header.file_size))
        image_note_damage(image, offsetof(struct trace_header, file_size),
                          "the recorded size does not fit the chunks");
}

static void check_ending(struct image *image)
{
    struct trace_header *const header = &image->header;
    const bool exited =
        header->ending == TRACE_ENDING_EXIT || header->ending == TRACE_ENDING_IMMEDIATE_EXIT;
    if (header->ending > TRACE_ENDING_EXEC_UNFOLLOWED ||
        (exited && header->exit_check != trace_exit_check(header->ending, header->exit_status))) {
        image_note_damage(image, offsetof(struct trace_header, ending),
                          "the ending fails its checksum");
        header->ending = TRACE_ENDING_NONE;
    }
}

static int compare_chunks(const void *left_chunk, const void *right_chunk)
{
    const struct chunk *const left = left_chunk;
    const struct chunk *const right = right_chunk;
    return left->header.stream != right->header.stream
               ? COMPARE(left->header.stream, right->header.stream)
               : COMPARE(left->offset, right->offset);
}

static void index_chunks(struct image *image)
{
    const uint64_t end = MIN(image->header.file_size, image->source.size);
    image->cut = image->source.size < image->header.file_size;
    uint64_t offset = image->header.header_size;
    while (offset + sizeof(struct trace_chunk) <= end) {
        struct trace_chunk header;
        if (source_read(&image->source, offset, &header, sizeof header) &&
            is_valid_chunk(&header)) {
            add_chunk(image, header, offset);
            offset += header.size;
        } else {
            image_note_damage(image, offset, "no valid chunk starts there");
            offset = seek_chunk_magic(&image->source, offset + TRACE_CHUNK_ALIGNMENT);
        }
    }
    check_end_of_chunks(image, offset);
    SORT(image->chunks, image->chunk_count, compare_chunks);
}

struct image *image_open(struct catalog *catalog, struct source source, char **problem)
{
    struct trace_header header = {0};
    *problem = read_header(&source, &header);
    if (*problem)
        return NULL;
    struct image *const image = xmalloc(sizeof *image);
    *image = (struct image){.source = source, .header = header, .catalog = catalog};
    index_chunks(image);
    check_ending(image);
    return image;
}

void image_free(struct image *image)
{
    free(image->chunks);
    free(image->threads);
    free(image->facts);
    free(image->functions);
    free(image->names);
    free(image->modules);
    free(image->frames);
    free(image->stacks);
    free(image->matches);
    free(image->inputs);
    free(image->reaped);
    free(image->schedule.notes);
    free(image->blocks);
    free(image->instruction_lengths.data);
    free(image->scopes);
    warnings_free(&image->warnings);
    free(image->damage);
    free(image);
}

const char *image_fact(const struct image *image, const char *key)
{
    for (size_t index = image->fact_count; index-- > 0;)
        if (strcmp(image->facts[index].key, key) == 0)
            return image->facts[index].value;
    return "";
}

const char *image_program(const struct image *image)
{
    return path_last_part(image_fact(image, TRACE_FACT_PROGRAM));
}

static void put_shell_word(struct buffer *line, const char *word)
{
    bool plain = *word != '\0';
    for (const char *at = word; *at; at++)
        plain &= isalnum((uint8_t)*at) || (uint8_t)*at >= 0x80 || strchr("%+,-./:=@_", *at);
    buffer_put(line, "'", !plain);
    for (const char *at = word; *at; at++)
        buffer_put(line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    buffer_put(line, "'", !plain);
}

const char *image_command(const struct image *image)
{
    struct buffer line = {0};
    for (size_t index = 0; index < image->fact_count; index++) {
        if (strcmp(image->facts[index].key, TRACE_FACT_ARGUMENT) == 0) {
            buffer_put(&line, " ", line.size > 0);
            put_shell_word(&line, image->facts[index].value);
        }
    }
    const char *const command =
        line.data ? catalog_string(image->catalog, (struct span){(char *)line.data, line.size})
                  : image_fact(image, TRACE_FACT_PROGRAM);
    free(line.data);
    return command;
}

const char *thread_title(const struct thread *thread)
{
    const char *const name = *thread->name ? thread->name : image_program(thread->image);
    return *name ? catalog_format(thread->image->catalog, "%s (%s)", thread->id, name) : thread->id;
}

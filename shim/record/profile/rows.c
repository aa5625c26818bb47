#include "shim/record/profile/rows.h"

#include "shim/base/memory.h"
#include "shim/trace/file.h"

struct row_chunk {
    struct row_chunk *older;
    struct trace_table_chunk *table;
    uint32_t capacity;
    uint32_t used;
};

static uint32_t rows_in_file;

void rows_restart(void)
{
    rows_in_file = 0;
}

void rows_note_no_memory(void)
{
    trace_file_note_loss(TRACE_LOSS_MEMORY, "there is no memory for the profile");
}

struct row rows_stand_in(void)
{
    static struct trace_profile_row stand_in;
    return (struct row){&stand_in, 0};
}

/* Chunks double in size, so that a thread that does little takes little of the file. */
static bool add_chunk(struct rows *rows)
{
    const size_t last_size = rows->newest ? rows->newest->table->chunk.size : 0;
    const size_t size = !last_size                      ? memory_page_size
                        : last_size < TRACE_WINDOW_SIZE ? 2 * last_size
                                                        : last_size;
    const struct trace_chunk start = {.magic = TRACE_CHUNK_MAGIC, .stream = TRACE_TABLE_STREAM};
    if (trace_header->losses)
        return false;
    struct row_chunk *const chunk = memory_keep(sizeof *chunk);
    if (!chunk) {
        rows_note_no_memory();
        return false;
    }
    chunk->table =
        (struct trace_table_chunk *)trace_file_add_chunk(memory_place(size), size, &start);
    if (!chunk->table)
        return false;
    chunk->older = rows->newest;
    chunk->capacity = (uint32_t)((size - sizeof *chunk->table) / sizeof(struct trace_profile_row));
    chunk->table->table = (struct trace_table){
        .kind = TRACE_TABLE_ROWS,
        .row_size = sizeof(struct trace_profile_row),
        .first_id = __atomic_fetch_add(&rows_in_file, chunk->capacity, __ATOMIC_RELAXED) + 1,
    };
    rows->newest = chunk;
    return true;
}

struct row rows_add(struct rows *rows, struct trace_profile_row contents)
{
    if ((!rows->newest || rows->newest->used == rows->newest->capacity) && !add_chunk(rows))
        return rows_stand_in();
    struct row_chunk *const chunk = rows->newest;
    const struct row row = {(struct trace_profile_row *)(chunk->table + 1) + chunk->used,
                            chunk->table->table.first_id + chunk->used};
    *row.data = contents;
    __atomic_store_n(&chunk->table->chunk.used,
                     (uint32_t)(sizeof(struct trace_table) + ++chunk->used * sizeof contents),
                     __ATOMIC_RELEASE);
    return row;
}

void rows_seal_chunk(struct trace_chunk *chunk, bool sealed)
{
    __atomic_store_n(&chunk->seal,
                     sealed ? (uint64_t)trace_checksum(chunk + 1, chunk->used) << 32 | chunk->used
                            : 0,
                     __ATOMIC_RELEASE);
}

void rows_seal(struct rows *rows, bool sealed)
{
    for (struct row_chunk *chunk = rows->newest; chunk;
         chunk = chunk == rows->oldest_in_use ? NULL : chunk->older)
        rows_seal_chunk(&chunk->table->chunk, sealed);
}

void rows_begin_thread(struct rows *rows)
{
    rows->oldest_in_use = rows->newest;
    rows_seal(rows, false);
}

#include "shim/record/profile/blocks.h"

#include "shim/base/memory.h"
#include "shim/stack/modules.h"
#include "shim/trace/file.h"

/* A chunk's header takes the place of its first counters. */
enum {
    CHUNK_SIZE = 32 << 10,
    CHUNK_WORDS = CHUNK_SIZE / sizeof(uint64_t),
    HEADER_WORDS = sizeof(struct trace_table_chunk) / sizeof(uint64_t),
    BLOCKS_PER_CHUNK = CHUNK_WORDS - HEADER_WORDS,
};

/* Under definitions_lock. */
static struct {
    struct pair_map counters; /* by address, and a digest of the module and the lengths */
    uint32_t count;
    uint32_t chunk_count;
    uintptr_t last_end;
    uint32_t last_module;
    struct block_counts *threads;
} blocks;

static uint32_t counter_of(uint32_t id)
{
    return (id - 1) / BLOCKS_PER_CHUNK * CHUNK_WORDS + HEADER_WORDS + (id - 1) % BLOCKS_PER_CHUNK;
}

static uint32_t id_of(uint32_t counter)
{
    return counter / CHUNK_WORDS * BLOCKS_PER_CHUNK + counter % CHUNK_WORDS - HEADER_WORDS + 1;
}

static struct trace_table_chunk *chunk_at(const struct block_counts *counts, size_t index)
{
    return (struct trace_table_chunk *)(counts->counters + index * CHUNK_WORDS);
}

void blocks_restart(void)
{
    blocks = (__typeof__(blocks)){0};
}

/* If the file cannot grow, the translator's own memory stays in the chunk's place. */
static void map_chunks(struct block_counts *counts)
{
    const struct trace_chunk start = {.magic = TRACE_CHUNK_MAGIC, .stream = TRACE_TABLE_STREAM};
    for (; counts->chunk_count < blocks.chunk_count;
         __atomic_add_fetch(&counts->chunk_count, 1, __ATOMIC_RELEASE)) {
        struct trace_table_chunk *const chunk = chunk_at(counts, counts->chunk_count);
        trace_file_add_chunk(chunk, CHUNK_SIZE, &start);
        chunk->table =
            (struct trace_table){TRACE_TABLE_COUNTERS, sizeof(uint64_t),
                                 counts->chunk_count * BLOCKS_PER_CHUNK + 1, counts->scope};
        __atomic_store_n(&chunk->chunk.used, CHUNK_SIZE - sizeof start, __ATOMIC_RELEASE);
    }
}

static bool has_room_for_block(void)
{
    if (blocks.count < blocks.chunk_count * BLOCKS_PER_CHUNK)
        return true;
    if (!probes_reserve_counters((blocks.chunk_count + 1) * CHUNK_WORDS))
        return false;
    blocks.chunk_count++;
    for (struct block_counts *counts = blocks.threads; counts; counts = counts->next)
        map_chunks(counts);
    return true;
}

/* Most blocks follow the one before, in the same module. */
static void define_block(const struct basic_block *block, uint32_t module)
{
    const int64_t distance = (int64_t)(block->start - blocks.last_end);
    const struct field fields[] = {
        NUMBER((uint64_t)distance << 1 ^ (uint64_t)(distance >> 63)),
        BYTES(((struct span){(const char *)block->lengths, block->instruction_count})),
        NUMBER(module),
    };
    stream_write_fields(&definitions, TRACE_BLOCK, fields,
                        ARRAY_LENGTH(fields) - (module == blocks.last_module));
    blocks.last_module = module;
    blocks.last_end = block->start;
    for (size_t i = 0; i < block->instruction_count; i++)
        blocks.last_end += block->lengths[i];
}

static uint64_t digest_of(const struct basic_block *block, uint32_t module)
{
    uint64_t digest = module;
    for (size_t i = 0; i < block->instruction_count; i++) {
        digest = (digest << 4 ^ digest >> 60 ^ block->lengths[i]) * UINT64_C(0x9e3779b97f4a7c15);
        digest ^= digest >> 32;
    }
    return digest;
}

uint32_t blocks_counter_for(const struct basic_block *block)
{
    lock_take(&definitions_lock);
    const uint32_t module = module_id(module_at(block->start));
    struct pair_entry *const entry =
        pair_map_put(&blocks.counters, pair_key(block->start), digest_of(block, module));
    if (entry && !entry->number && has_room_for_block()) {
        define_block(block, module);
        entry->number = counter_of(++blocks.count);
    }
    const uint32_t counter = entry ? (uint32_t)entry->number : 0;
    lock_release(&definitions_lock);
    if (!counter)
        rows_note_no_memory();
    return counter;
}

static void add_to_row(struct block_counts *counts, struct rows *rows, struct trace_profile_row row)
{
    struct pair_entry *const entry =
        pair_map_put(&counts->rows_by_key, (uint64_t)row.scope << 32 | row.kind,
                     (uint64_t)row.subject << 32 | row.link);
    if (!entry)
        rows_note_no_memory();
    else if (entry->pointer)
        ((struct trace_profile_row *)entry->pointer)->count += row.count;
    else
        entry->pointer = rows_add(rows, row).data;
}

/* Nearly all are zero if regions are short, so they are tested eight at a time. */
static void move_to_rows(struct block_counts *counts, struct rows *rows, uint32_t first,
                         uint32_t end)
{
    enum { GROUP = 8 };
    for (uint32_t group = first; group < end; group += GROUP) {
        uint64_t *const word = counts->counters + group;
        if (!(word[0] | word[1] | word[2] | word[3] | word[4] | word[5] | word[6] | word[7]))
            continue;
        for (uint32_t i = 0; i < GROUP; i++) {
            const uint64_t count = word[i];
            word[i] = 0;
            if (count)
                add_to_row(counts, rows,
                           (struct trace_profile_row){counts->scope, TRACE_ROW_BLOCK,
                                                      id_of(group + i), .count = count});
        }
    }
}

/* Another thread may add a chunk meanwhile, in which this one has counted nothing. */
void blocks_change_scope(struct block_counts *counts, struct rows *rows, uint32_t scope)
{
    const uint32_t chunk_count = __atomic_load_n(&counts->chunk_count, __ATOMIC_ACQUIRE);
    for (uint32_t index = 0; index < chunk_count; index++)
        move_to_rows(counts, rows, index * CHUNK_WORDS + HEADER_WORDS, (index + 1) * CHUNK_WORDS);
    lock_take(&definitions_lock);
    counts->scope = scope;
    for (uint32_t index = 0; index < counts->chunk_count; index++)
        chunk_at(counts, index)->table.scope = scope;
    lock_release(&definitions_lock);
}

void blocks_begin_thread(struct block_counts *counts, struct rows *rows, uint32_t scope,
                         uint64_t *counters)
{
    lock_take(&definitions_lock);
    if (!counts->counters) {
        counts->counters = counters;
        counts->next = blocks.threads;
        blocks.threads = counts;
        map_chunks(counts);
    }
    lock_release(&definitions_lock);
    blocks_seal(counts, false);
    /* The counts of the thread before go to new rows, since its own are sealed. */
    pair_map_clear(&counts->rows_by_key);
    blocks_change_scope(counts, rows, scope);
}

void blocks_seal(struct block_counts *counts, bool sealed)
{
    const uint32_t chunk_count = __atomic_load_n(&counts->chunk_count, __ATOMIC_ACQUIRE);
    for (uint32_t index = 0; index < chunk_count; index++)
        rows_seal_chunk(&chunk_at(counts, index)->chunk, sealed);
}

void blocks_note_cut(struct block_counts *counts, struct rows *rows, uint32_t counter,
                     uint32_t offset)
{
    add_to_row(counts, rows,
               (struct trace_profile_row){counts->scope, TRACE_ROW_CUT, id_of(counter), offset,
                                          .count = 1});
}

void blocks_note_instruction(struct block_counts *counts, struct rows *rows, uint32_t frame)
{
    add_to_row(counts, rows,
               (struct trace_profile_row){counts->scope, TRACE_ROW_INSTRUCTION, frame, .count = 1});
}

void blocks_abandon(struct block_counts *counts)
{
    if (counts->chunk_count)
        memory_renew(counts->counters, (size_t)counts->chunk_count * CHUNK_SIZE);
    *counts = (struct block_counts){0};
}

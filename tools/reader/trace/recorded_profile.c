#include "tools/reader/trace/recorded_profile.h"

#include "tools/base/number_map.h"

/* Some instructions of one block, with a count that is added to each. It wraps around for a cut. */
struct piece {
    uint32_t scope;
    uint32_t module; /* the lowest id that the module has in the image */
    uint64_t offset;
    const uint8_t *lengths;
    size_t length_count;
    uint64_t count;
};

struct path_row {
    struct trace_profile_row row;
    uint32_t index; /* among its scope's nodes, once it is placed */
    bool placed;
    bool visited;
    uint64_t file_offset;
};

struct reading {
    struct image *image;
    struct recorded_profile profile;
    uint32_t *lowest_module_ids;
    struct piece *pieces;
    size_t piece_count;
    struct path_row *paths;
    size_t path_count;
    struct number_map path_numbers; /* row id to index + 1 */
    uint64_t file_offset;           /* of the chunk that is being read */
};

/* A cut or a loss explains a missing definition, and a kill a half-written row. */
static bool is_defined(struct reading *reading, uint64_t id, size_t count)
{
    struct image *const image = reading->image;
    if (id >= count && !image->cut && !image->header.losses &&
        image->header.ending != TRACE_ENDING_NONE)
        image_note_damage(image, reading->file_offset,
                          "the profile refers to something that is not defined");
    return id > 0 && id < count;
}

static void add_block(struct reading *reading, uint32_t scope, uint64_t id, uint32_t skipped,
                      uint64_t count)
{
    const struct image *const image = reading->image;
    if (!is_defined(reading, id, image->block_count))
        return;
    const struct block *const block = &image->blocks[id];
    struct piece piece = {scope,
                          reading->lowest_module_ids[block->module],
                          block->offset,
                          image->instruction_lengths.data + block->first_length,
                          block->instruction_count,
                          count};
    for (; piece.length_count > 0 && piece.offset - block->offset < skipped; piece.length_count--)
        piece.offset += *piece.lengths++;
    APPEND(reading->pieces, reading->piece_count, piece);
}

static struct code_address address_of_frame(const struct image *image, uint32_t id)
{
    return (struct code_address){image->frames[id]->key.module, image->frames[id]->key.offset};
}

static void add_instruction(struct reading *reading, const struct trace_profile_row *row)
{
    static const uint8_t one_length = 1;
    const struct image *const image = reading->image;
    const struct code_address address = address_of_frame(image, row->subject);
    uint32_t module = 0;
    while (module + 1 < image->module_count && image->modules[module].module != address.module)
        module++;
    APPEND(reading->pieces, reading->piece_count,
           (struct piece){row->scope, module, address.offset, &one_length, 1, row->count});
}

static void read_row(struct reading *reading, uint64_t id, const struct trace_profile_row *row)
{
    const struct image *const image = reading->image;
    const bool of_block = row->kind == TRACE_ROW_BLOCK || row->kind == TRACE_ROW_CUT;
    if (!is_defined(reading, row->scope, image->scope_count) ||
        row->kind > TRACE_ROW_JUMPED_PRUNED ||
        (!of_block && !is_defined(reading, row->subject, image->frame_count)))
        return;
    struct profile_scope *const scope = &reading->profile.scopes[row->scope - 1];
    switch (row->kind) {
    case TRACE_ROW_BLOCK:
        add_block(reading, row->scope, row->subject, 0, row->count);
        break;
    case TRACE_ROW_CUT:
        add_block(reading, row->scope, row->subject, row->link, -row->count);
        break;
    case TRACE_ROW_INSTRUCTION:
        add_instruction(reading, row);
        break;
    case TRACE_ROW_PATH:
    case TRACE_ROW_JUMPED_PATH:
        APPEND(reading->paths, reading->path_count,
               (struct path_row){*row, .file_offset = reading->file_offset});
        number_map_insert(&reading->path_numbers, id + 1)->number = reading->path_count;
        break;
    case TRACE_ROW_PRUNED:
    case TRACE_ROW_JUMPED_PRUNED:
        APPEND(scope->pruned, scope->pruned_count,
               (struct pruned_function){row->kind == TRACE_ROW_JUMPED_PRUNED, row->link != 0,
                                        address_of_frame(image, row->subject), row->calls,
                                        row->count});
        break;
    default:
        break;
    }
}

/* A later version may make rows longer, and add kinds of tables and rows. */
static void read_table(struct reading *reading, const uint8_t *bytes, size_t size)
{
    struct trace_table table;
    memcpy(&table, bytes, sizeof table);
    const bool of_counters = table.kind == TRACE_TABLE_COUNTERS;
    if (!of_counters && table.kind != TRACE_TABLE_ROWS)
        return;
    if (table.row_size < (of_counters ? sizeof(uint64_t) : sizeof(struct trace_profile_row))) {
        image_note_damage(reading->image, reading->file_offset, "the table there is malformed");
        return;
    }
    uint64_t id = table.first_id;
    for (size_t at = sizeof table; size - at >= table.row_size; at += table.row_size, id++) {
        struct trace_profile_row row = {table.scope, TRACE_ROW_BLOCK, .subject = (uint32_t)id};
        if (of_counters)
            memcpy(&row.count, bytes + at, sizeof row.count);
        else
            memcpy(&row, bytes + at, sizeof row);
        if (row.count || !of_counters)
            read_row(reading, id, &row);
    }
}

static void read_tables(struct reading *reading)
{
    struct image *const image = reading->image;
    uint8_t *const bytes = xmalloc(TRACE_MAX_CHUNK_SIZE);
    for (size_t index = 0; index < image->tables.count; index++) {
        const struct chunk *const chunk = &image->tables.items[index];
        const uint32_t used = chunk->header.used;
        const uint32_t sealed = (uint32_t)chunk->header.seal;
        reading->file_offset = chunk->offset;
        if (used < sizeof(struct trace_table))
            continue;
        if (!source_read(&image->source, chunk->offset + sizeof chunk->header, bytes, used))
            image_note_damage(image, chunk->offset, "it cannot be read");
        else if (sealed > 0 && sealed <= used &&
                 trace_checksum(bytes, sealed) != chunk->header.seal >> 32)
            image_note_damage(image, chunk->offset, "the chunk there fails its checksum");
        else
            read_table(reading, bytes, used);
    }
    free(bytes);
}

static int compare_pieces(const void *left_piece, const void *right_piece)
{
    const struct piece *const left = left_piece;
    const struct piece *const right = right_piece;
    return left->scope != right->scope     ? COMPARE(left->scope, right->scope)
           : left->module != right->module ? COMPARE(left->module, right->module)
                                           : COMPARE(left->offset, right->offset);
}

/* Pieces come by address, so an instruction belongs at the end, or a few before it if blocks
 * overlap. */
static void count_instruction(struct profile_scope *scope, struct code_address address,
                              uint64_t count)
{
    size_t place = scope->instruction_count;
    while (place > 0 && scope->instructions[place - 1].address.module == address.module &&
           scope->instructions[place - 1].address.offset > address.offset)
        place--;
    struct instruction_count *const before = place > 0 ? &scope->instructions[place - 1] : NULL;
    if (before && before->address.module == address.module &&
        before->address.offset == address.offset) {
        before->count += count;
        return;
    }
    APPEND(scope->instructions, scope->instruction_count, (struct instruction_count){0});
    memmove(&scope->instructions[place + 1], &scope->instructions[place],
            (scope->instruction_count - 1 - place) * sizeof *scope->instructions);
    scope->instructions[place] = (struct instruction_count){address, count};
}

/* A kill while counters were moved to rows can leave a cut without its block's count. */
static void drop_unexecuted(struct profile_scope *scope)
{
    size_t kept = 0;
    for (size_t index = 0; index < scope->instruction_count; index++)
        if ((int64_t)scope->instructions[index].count > 0)
            scope->instructions[kept++] = scope->instructions[index];
    scope->instruction_count = kept;
}

static void count_instructions(struct reading *reading)
{
    SORT(reading->pieces, reading->piece_count, compare_pieces);
    for (size_t index = 0; index < reading->piece_count; index++) {
        const struct piece *const piece = &reading->pieces[index];
        struct code_address address = {reading->image->modules[piece->module].module,
                                       piece->offset};
        for (size_t i = 0; i < piece->length_count; address.offset += piece->lengths[i++])
            count_instruction(&reading->profile.scopes[piece->scope - 1], address, piece->count);
    }
    for (size_t index = 0; index < reading->profile.scope_count; index++)
        drop_unexecuted(&reading->profile.scopes[index]);
}

static struct path_row *parent_of(const struct reading *reading, const struct path_row *path)
{
    const struct number_entry *const entry =
        number_map_find(&reading->path_numbers, path->row.link + UINT64_C(1));
    struct path_row *const parent =
        path->row.link && entry ? &reading->paths[entry->number - 1] : NULL;
    return parent && parent->row.scope == path->row.scope ? parent : NULL;
}

static void place_path(struct reading *reading, struct path_row *path)
{
    const struct trace_profile_row *const row = &path->row;
    const struct path_row *const parent = parent_of(reading, path);
    struct profile_scope *const scope = &reading->profile.scopes[row->scope - 1];
    reading->file_offset = path->file_offset;
    if (!parent || !parent->placed)
        is_defined(reading, row->link, 1);
    path->index = (uint32_t)scope->path_count;
    APPEND(scope->paths, scope->path_count,
           (struct path_node){parent && parent->placed ? parent->index : NO_PARENT,
                              row->kind == TRACE_ROW_JUMPED_PATH,
                              address_of_frame(reading->image, row->subject), row->calls,
                              row->count, row->pruned});
    path->placed = true;
}

/* Rows are used again after pruning, so a parent may lie behind its child. */
static void place_paths(struct reading *reading)
{
    struct path_row **const waiting = NEW_ARRAY(waiting, reading->path_count);
    for (size_t index = 0; index < reading->path_count; index++) {
        size_t count = 0;
        for (struct path_row *path = &reading->paths[index]; path && !path->visited;
             path = parent_of(reading, path)) {
            path->visited = true;
            waiting[count++] = path;
        }
        while (count > 0)
            place_path(reading, waiting[--count]);
    }
    free(waiting);
}

static void start_scopes(struct reading *reading)
{
    const struct image *const image = reading->image;
    struct profile_scope *const scopes = NEW_ARRAY(scopes, image->scope_count);
    reading->profile = (struct recorded_profile){scopes, image->scope_count - 1};
    struct number_map threads = {0};
    for (size_t index = 0; index < image->thread_count; index++)
        number_map_insert(&threads, image->threads[index].stream + UINT64_C(1))->pointer =
            &image->threads[index];
    for (size_t id = 1; id < image->scope_count; id++) {
        const struct scope_definition *const scope = &image->scopes[id];
        const struct number_entry *const thread =
            number_map_find(&threads, scope->stream + UINT64_C(1));
        scopes[id - 1] = (struct profile_scope){
            .thread = thread ? thread->pointer : &image->threads[0],
            .outer = scope->outer ? &scopes[scope->outer - 1] : NULL,
            .region = scope->outer ? image->names[scope->region] : NULL,
        };
        if (scope->outer && !image->names[scope->region])
            scopes[id - 1] = scopes[scope->outer - 1]; /* a withdrawn region adds nothing */
    }
    number_map_free(&threads);
}

/* A plugin that was loaded twice has two ids. */
static uint32_t *find_lowest_module_ids(const struct image *image)
{
    uint32_t *const ids = NEW_ARRAY(ids, image->module_count);
    struct number_map seen = {0};
    for (size_t id = image->module_count; id-- > 0;)
        number_map_insert(&seen, (uintptr_t)image->modules[id].module)->number = id;
    for (size_t id = 0; id < image->module_count; id++)
        ids[id] = (uint32_t)number_map_insert(&seen, (uintptr_t)image->modules[id].module)->number;
    number_map_free(&seen);
    return ids;
}

struct recorded_profile recorded_profile_read(struct image *image)
{
    if (image->scope_count <= 1)
        return (struct recorded_profile){0};
    struct reading reading = {.image = image, .lowest_module_ids = find_lowest_module_ids(image)};
    start_scopes(&reading);
    read_tables(&reading);
    count_instructions(&reading);
    place_paths(&reading);
    free(reading.lowest_module_ids);
    free(reading.pieces);
    free(reading.paths);
    number_map_free(&reading.path_numbers);
    return reading.profile;
}

void recorded_profile_free(struct recorded_profile *profile)
{
    for (size_t index = 0; index < profile->scope_count; index++) {
        free(profile->scopes[index].instructions);
        free(profile->scopes[index].paths);
        free(profile->scopes[index].pruned);
    }
    free(profile->scopes);
    *profile = (struct recorded_profile){0};
}

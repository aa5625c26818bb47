#include "tools/reader/pack/pack_columns.h"

#include <string.h>
#include <sys/param.h>

/* Dealing and gathering follow one walk over the records, so they cannot disagree. Each step moves
 * a byte between the records and a column, and the bytes so far decide the next column. */
struct walk {
    uint8_t *at; /* in the records; only read when dealing */
    const uint8_t *end;
    struct buffer *dealt;    /* the columns when dealing, else NULL */
    struct fields *gathered; /* the columns when gathering */
};

static inline uint8_t move_byte(struct walk *walk, enum pack_column column)
{
    if (walk->at == walk->end)
        return 0;
    if (walk->dealt) {
        *buffer_extend(&walk->dealt[column], 1) = *walk->at;
    } else {
        struct fields *const from = &walk->gathered[column];
        from->failed |= from->at == from->end;
        *walk->at = from->failed ? 0 : *from->at++;
    }
    return *walk->at++;
}

static inline uint64_t move_number(struct walk *walk, enum pack_column column)
{
    uint64_t number = 0;
    uint8_t byte = 0x80;
    for (uint32_t shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = move_byte(walk, column);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

static inline void move_address(struct walk *walk)
{
    if (move_number(walk, PACK_COLUMN_ADDRESSES) == TRACE_ADDRESS_VERBATIM)
        move_number(walk, PACK_COLUMN_ADDRESSES);
}

static inline void move_allocator_call(struct walk *walk, uint8_t role)
{
    move_number(walk, PACK_COLUMN_CALLS); /* gap */
    move_number(walk, PACK_COLUMN_CALLS); /* inner */
    move_address(walk);
    if (role == TRACE_ROLE_RELEASE)
        return;
    move_number(walk, PACK_COLUMN_CALLS); /* size */
    move_number(walk, PACK_COLUMN_CALLS); /* stack */
    if (role == TRACE_ROLE_ALLOCATE_ALIGNED)
        move_number(walk, PACK_COLUMN_CALLS);
    if (role == TRACE_ROLE_RESIZE)
        move_address(walk);
}

static void move_records(struct walk walk, struct span roles)
{
    while (walk.at < walk.end) {
        const uint8_t tag = move_byte(&walk, PACK_COLUMN_CALLS);
        if (tag < TRACE_FIRST_SIZED_TAG) {
            move_allocator_call(&walk, tag < roles.length ? (uint8_t)roles.data[tag] : 0);
            continue;
        }
        const uint64_t size = move_number(&walk, PACK_COLUMN_CALLS);
        for (uint64_t moved = 0; moved < size && walk.at < walk.end; moved++)
            move_byte(&walk, PACK_COLUMN_CALLS);
    }
}

/* A step of the plan is twice its size in bytes; for records, one more, and then the roles. */
void pack_columns_add_bytes(struct pack_columns *block, const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return;
    buffer_put_number(&block->columns[PACK_COLUMN_PLAN], 2 * size);
    buffer_put(&block->columns[PACK_COLUMN_OTHER], bytes, size);
    block->unpacked_size += size;
}

void pack_columns_add_records(struct pack_columns *block, const uint8_t *records, size_t size,
                              struct span roles)
{
    if (size <= roles.length) { /* keeps the plan within pack_columns_bound */
        pack_columns_add_bytes(block, records, size);
        return;
    }
    buffer_put_number(&block->columns[PACK_COLUMN_PLAN], 2 * size + 1);
    buffer_put_text(&block->columns[PACK_COLUMN_PLAN], roles);
    move_records((struct walk){(uint8_t *)records, records + size, .dealt = block->columns}, roles);
    block->unpacked_size += size;
}

/* Its step is 0, then its size and that of a row. Rows are stored word by word: first word 0 of
 * each, as its difference from the row before, then word 1, and so on. */
void pack_columns_add_rows(struct pack_columns *block, const uint8_t *rows, size_t size,
                           size_t row_size)
{
    const uint64_t step[] = {0, size, row_size};
    for (size_t index = 0; index < ARRAY_LENGTH(step); index++)
        buffer_put_number(&block->columns[PACK_COLUMN_PLAN], step[index]);
    for (size_t field = 0; field < row_size; field += sizeof(uint32_t)) {
        uint32_t last = 0;
        for (size_t at = field; at < size; at += row_size) {
            uint32_t word;
            memcpy(&word, rows + at, sizeof word);
            buffer_put_number(&block->columns[PACK_COLUMN_ADDRESSES],
                              (word - last) << 1 ^ -((word - last) >> 31));
            last = word;
        }
    }
    block->unpacked_size += size;
}

/* Returns how many bytes the rows have, or 0 if the plan is wrong. */
static size_t gather_rows(struct fields *columns, uint8_t *rows, size_t room)
{
    const size_t size = fields_number_up_to(&columns[PACK_COLUMN_PLAN], room);
    const size_t row_size = fields_number_up_to(&columns[PACK_COLUMN_PLAN], PACK_MOST_ROW_SIZE);
    if (row_size == 0 || row_size % sizeof(uint32_t) || size % row_size)
        return 0;
    for (size_t field = 0; field < row_size; field += sizeof(uint32_t)) {
        uint32_t word = 0;
        for (size_t at = field; at < size; at += row_size) {
            const uint32_t zigzag = (uint32_t)fields_number(&columns[PACK_COLUMN_ADDRESSES]);
            word += zigzag >> 1 ^ -(zigzag & 1);
            memcpy(rows + at, &word, sizeof word);
        }
    }
    return size;
}

size_t pack_columns_bound(size_t unpacked_size)
{
    return 3 * unpacked_size + PACK_COLUMN_COUNT * TRACE_MAX_NUMBER_SIZE;
}

static bool follow_plan(struct fields *columns, uint8_t *bytes, const uint8_t *end)
{
    struct fields *const plan = &columns[PACK_COLUMN_PLAN];
    struct fields *const other = &columns[PACK_COLUMN_OTHER];
    while (fields_left(plan) > 0 && !plan->failed) {
        const uint64_t step = fields_number(plan);
        if (step == 0) {
            const size_t gathered = gather_rows(columns, bytes, (size_t)(end - bytes));
            plan->failed |= gathered == 0;
            bytes += gathered;
            continue;
        }
        const uint64_t size = step / 2;
        if (size > (size_t)(end - bytes) || (step % 2 == 0 && size > fields_left(other)))
            return false;
        if (step % 2) {
            move_records((struct walk){bytes, bytes + size, .gathered = columns},
                         fields_text(plan));
        } else {
            memcpy(bytes, other->at, size);
            other->at += size;
        }
        bytes += size;
    }
    return bytes == end;
}

bool pack_columns_join(struct fields contents, uint8_t *bytes, size_t size)
{
    struct fields columns[PACK_COLUMN_COUNT];
    for (size_t index = 0; index < PACK_COLUMN_COUNT; index++) {
        const struct span column = fields_text(&contents);
        columns[index] = fields_in(column.data, column.length);
    }
    bool whole = !contents.failed && follow_plan(columns, bytes, bytes + size);
    for (size_t index = 0; index < PACK_COLUMN_COUNT; index++)
        whole &= !columns[index].failed && fields_left(&columns[index]) == 0;
    return whole;
}

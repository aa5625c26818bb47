/* The contents of a pack's block. Trace records compress far better once fields of one kind stand
 * together, so a block's bytes are dealt out to columns, and gathered again to read them. Any
 * bytes survive the round trip, whether or not they are valid records. */
#ifndef TOOLS_READER_PACK_PACK_COLUMNS_H
#define TOOLS_READER_PACK_PACK_COLUMNS_H

#include "include/detshim_trace.h"
#include "tools/base/fields.h"

enum pack_column {
    PACK_COLUMN_PLAN,      /* which bytes are records, and the roles of their functions */
    PACK_COLUMN_OTHER,     /* bytes that are not a thread's records */
    PACK_COLUMN_CALLS,     /* records, less their addresses */
    PACK_COLUMN_ADDRESSES, /* the addresses, and the rows of tables */
    PACK_COLUMN_COUNT,
};

enum { PACK_MOST_ROW_SIZE = 256 };

/* A block that is being made. Starts zeroed. */
struct pack_columns {
    struct buffer columns[PACK_COLUMN_COUNT];
    size_t unpacked_size;
};

void pack_columns_add_bytes(struct pack_columns *block, const uint8_t *bytes, size_t size);
/* `roles` has the enum trace_role of each function number, as a byte. */
void pack_columns_add_records(struct pack_columns *block, const uint8_t *records, size_t size,
                              struct span roles);

/* `row_size` is a multiple of 4 up to PACK_MOST_ROW_SIZE, and `size` a multiple of it. */
void pack_columns_add_rows(struct pack_columns *block, const uint8_t *rows, size_t size,
                           size_t row_size);

/* The most that the columns of a block can take. */
size_t pack_columns_bound(size_t unpacked_size);

/* From the columns, each as a text. False unless they make exactly `size` bytes. */
bool pack_columns_join(struct fields contents, uint8_t *bytes, size_t size);

#endif

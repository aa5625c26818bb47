/* The tables of a trace that was recorded with DETSHIM_PROFILE; see detshim_trace.h.
 *
 *   chunk of TRACE_TABLE_STREAM = trace_chunk, trace_table, then rows up to `used`
 *
 * Unlike records, rows change in place while the process runs, so a chunk is sealed only when its
 * thread has ended. */
#ifndef DETSHIM_PROFILE_H
#define DETSHIM_PROFILE_H

#include "include/detshim_trace.h"

#define TRACE_TABLE_STREAM UINT32_MAX

enum trace_table_kind {
    TRACE_TABLE_COUNTERS =
        1,                /* a row is 64 bits: how often the block with its id began, in `scope` */
    TRACE_TABLE_ROWS = 2, /* a row is a trace_profile_row */
};

struct trace_table {
    uint32_t kind; /* enum trace_table_kind */
    uint32_t row_size;
    uint32_t first_id; /* of the first row; the others count up from it */
    uint32_t scope;
};

struct trace_table_chunk {
    struct trace_chunk chunk;
    struct trace_table table;
};

enum trace_row_kind {
    TRACE_ROW_BLOCK = 1, /* the block `subject` began `count` more times */
    /* `count` times, the instructions of that block from `link` bytes on did not run after all. */
    TRACE_ROW_CUT = 2,
    TRACE_ROW_INSTRUCTION =
        3, /* the one at the frame `subject` ran `count` times outside any block */
    /* A call path: that of the row `link`, or none, and then the function entered at the frame
     * `subject`. `count` is its self count, and `pruned` that of the callees that have no row. */
    TRACE_ROW_PATH = 4,
    TRACE_ROW_JUMPED_PATH = 5, /* the same, for a function that was entered by a jump */
    /* The `calls` and the inclusive `count` that the function `subject` had on paths without a row.
       `link` is 1 if it may have been the first of its module on one of them. */
    TRACE_ROW_PRUNED = 6,
    TRACE_ROW_JUMPED_PRUNED = 7,
};

struct trace_profile_row {
    uint32_t scope; /* 0 in a row that is not in use */
    uint32_t kind;  /* enum trace_row_kind */
    uint32_t subject;
    uint32_t link;
    uint64_t count;
    uint64_t calls;
    uint64_t pruned;
};

#endif

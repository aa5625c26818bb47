/* Who asked for an allocation. A stack starts in whatever wraps the allocator: operator new, a
 * container, strdup. The caller is the first frame beyond those. */
#ifndef TOOLS_ANALYSIS_CALLERS_H
#define TOOLS_ANALYSIS_CALLERS_H

#include "tools/analysis/totals.h"

struct caller {
    const struct stack *stack;
    struct frame *frame; /* NULL for an empty stack */
    const struct location *location;
    uint32_t depth;      /* of the frame in the stack */
    const char *wrapper; /* the function that it called, if that was skipped; else NULL */
};

/* The innermost frame if the stack is wrappers all the way. */
struct caller caller_of(const struct stack *stack);

/* A name for people: for a frame with no symbol, the nearest function above it that has one. */
const char *caller_function(const struct caller *caller);

/* The sites that have one line of code as their caller, and call the same function there. */
struct caller_row {
    struct caller_key {
        const char *function;
        const char *place; /* "file.c:12", "module" or, with no name, "module+0x1f" */
        const char *file;
        const char *callee;
    } key;
    struct cost cost;
    struct heap_use heap;
    const struct site *heaviest; /* in the weight that the rows are sorted by */
    UT_hash_handle hh;
};

enum caller_order {
    CALLERS_BY_COUNT,
    CALLERS_BY_CALLS,
    CALLERS_BY_BYTES,
    CALLERS_BY_UNFREED,
    CALLERS_BY_LEAKED,
    CALLERS_BY_PEAK,
    CALLERS_BY_TEMPORARY,
};

struct caller_rows {
    struct caller_row *items;
    size_t count;
};

/* Free the items. */
struct caller_rows caller_rows_build(const struct totals *totals, enum caller_order order);

#endif

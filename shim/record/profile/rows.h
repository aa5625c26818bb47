/* A thread's rows of the profile. They lie in the trace's mapping and are updated in place, so the
 * file has every total however the process ends. */
#ifndef SHIM_RECORD_PROFILE_ROWS_H
#define SHIM_RECORD_PROFILE_ROWS_H

#include "include/detshim_profile.h"

#include <stdbool.h>

struct row {
    struct trace_profile_row *data; /* never NULL; private memory if the file cannot grow */
    uint32_t id;                    /* 0 if it is not in the file */
};

/* Starts zeroed. A later thread goes on in the same chunk. */
struct rows {
    struct row_chunk *newest;
    struct row_chunk *oldest_in_use; /* by the present thread */
};

/* For a new file. */
void rows_restart(void);

struct row rows_add(struct rows *rows, struct trace_profile_row contents);

/* A row that nobody reads. */
struct row rows_stand_in(void);

/* Covers the chunks of the present thread with checksums, or takes those off so that rows can
 * change. */
void rows_seal(struct rows *rows, bool sealed);
void rows_seal_chunk(struct trace_chunk *chunk, bool sealed);

/* The thread object is about to serve another thread. */
void rows_begin_thread(struct rows *rows);

/* Notes that the profile is not whole. */
void rows_note_no_memory(void);

#endif

/* This image's trace file.
 *
 * It is written through shared mappings, so what is stored is in the file however the process ends.
 * No descriptor is kept, since the program may close or reuse any: the file grows by name, and new
 * parts are mapped by extending an old mapping. Blocks are allocated before they are touched, so a
 * full disk is an error here and not a signal in the program. */
#ifndef SHIM_TRACE_FILE_H
#define SHIM_TRACE_FILE_H

#include "include/detshim_trace.h"
#include "shim/trace/run.h"

#include <stdbool.h>

enum { TRACE_WINDOW_SIZE = 256 << 10 };

/* Never NULL: without a file it is private memory. */
extern struct trace_header *trace_header;

/* Starts a file for this image, in place of any that a fork has inherited. If the identity is taken
 * already, it becomes the next free one of an unseen child. With no folder, or on failure, nothing
 * is recorded. */
void trace_file_create(struct trace_identity *identity);

/* Appends a chunk in the few pages that a file starts with, which costs no system call. NULL if it
 * does not fit there. */
struct trace_chunk *trace_file_take_ready_chunk(size_t size, const struct trace_chunk *start);

/* Address space for trace_file_add_chunk to map into; NULL if there are too many already. */
void *trace_file_reserve_window(void);

/* Appends a chunk of `size` bytes, a multiple of the page size, and maps it at the window, or
 * without one beside the other such chunks. NULL once recording has stopped. The window's former
 * contents stay in that case. */
struct trace_chunk *trace_file_add_chunk(void *window, size_t size,
                                         const struct trace_chunk *start);

/* The shim has had to do without a system call. If the file then cannot grow, this is why. */
void trace_file_blame_sandbox(const char *cause);

/* Notes that records are missing, and warns the first time. */
void trace_file_note_loss(enum trace_loss loss, const char *cause);

#endif

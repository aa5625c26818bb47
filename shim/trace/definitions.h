/* The trace's stream of definitions, which all threads share. */
#ifndef SHIM_TRACE_DEFINITIONS_H
#define SHIM_TRACE_DEFINITIONS_H

#include "shim/base/lock.h"
#include "shim/trace/stream.h"

/* Guards the stream and the tables of names, modules and frames. No warm hook takes it. */
extern struct lock definitions_lock;
extern struct stream definitions;

/* An id in the trace. A forked child has a new file, in which it is defined again on first use. */
struct trace_id {
    uint32_t number;
    uint32_t file;
};

/* Counts the files that this memory has been used for, from 1. */
extern uint32_t definitions_file;

static inline bool trace_id_is_current(struct trace_id id)
{
    return id.file == definitions_file;
}

/* For a new file. Returns whether a fork caught the lock held, and so the tables that it guards
 * must be started afresh. */
bool definitions_start(void);

/* With the lock held: the id that a definition just written has got; 0 if it was not written. */
struct trace_id definitions_next_id(enum trace_tag tag, bool written);

/* Writes a definition of a name, module, frame or stack, with the lock held. */
#define DEFINE_ID(tag, ...) definitions_next_id(tag, STREAM_WRITE(&definitions, tag, __VA_ARGS__))

/* Writes any other definition, taking the lock. */
#define DEFINE(tag, ...)                                                                           \
    do {                                                                                           \
        lock_take(&definitions_lock);                                                              \
        STREAM_WRITE(&definitions, tag, __VA_ARGS__);                                              \
        lock_release(&definitions_lock);                                                           \
    } while (0)

/* These take the lock too. */
void define_fact(const char *key, const char *value);
void definitions_seal(void);

/* A text that records refer to by id. There is one for each distinct text, and it never goes. */
struct name;

/* Takes the lock. NULL without memory. */
struct name *name_intern(struct span text);
/* A name that equals no other, whatever its text. NULL without memory. */
struct name *name_create(const char *text);
/* Takes the lock. Has the reader show another text for a created name; see TRACE_RENAME. */
void name_replace(struct name *name, const char *text);
const char *name_text(const struct name *name);
/* Takes the lock on first use in a file. 0 for NULL. */
uint32_t name_id(struct name *name);

#endif

/* One trace file: a process image, with its definitions in memory and its threads' records left
 * on disk. */
#ifndef TOOLS_READER_TRACE_IMAGE_H
#define TOOLS_READER_TRACE_IMAGE_H

#include "include/detshim_profile.h"
#include "tools/base/fields.h"
#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/catalog.h"

struct chunk {
    struct trace_chunk header; /* `used` is lowered to what a cut file still holds */
    uint64_t offset;
    bool cut;
};

struct chunk_list {
    const struct chunk *items;
    size_t count;
};

struct thread {
    struct image *image;
    struct trace_identity identity;
    uint32_t stream;
    uint32_t kernel_id;
    const char *name; /* empty if it has none */
    const char *id;   /* see identity.h */
    size_t position;  /* in the run's order of creation */
    struct chunk_list chunks;
};

struct fact {
    const char *key;
    const char *value;
};

struct allocator_function {
    const struct name *name; /* NULL if the number is not defined */
    enum trace_role role;
};

struct loaded_module {
    struct module *module;
    uint64_t load_bias;
    bool plugin;
};

struct marker_match {
    const char *pattern;
    const struct name *function;
};

/* Something from outside that the program read, and that can change between runs. */
struct recorded_input {
    const char *source;     /* the defusal that removes it: "clock", "pid", "cpu" or "random" */
    const char *function;   /* or instruction, or file */
    bool differs_every_run; /* and not just between machines */
    bool defused;
    const struct stack *stack; /* of its first reader */
    uint64_t calls;            /* 0 if it is not known */
};

struct schedule_note {
    enum trace_schedule_note kind;
    uint64_t thread_key;
    uint64_t count; /* of that thread */
    const char *text;
};

struct recorded_schedule {
    uint64_t turns;
    uint64_t spinning;
    uint64_t outside_events;
    struct schedule_note *notes;
    size_t note_count;
};

/* A basic block of a profile. */
struct block {
    uint64_t offset;
    uint32_t module; /* its id */
    uint32_t instruction_count;
    size_t first_length; /* in the image's `instruction_lengths` */
};

struct scope_definition {
    uint32_t stream;
    uint32_t outer; /* an id below its own */
    size_t region;  /* the id of its name */
};

/* In the arrays of things with ids, an id is an index, and item 0 stands for none. */
struct image {
    struct source source;
    struct trace_header header;
    struct catalog *catalog;
    const char *id;  /* that of its first thread */
    size_t position; /* likewise */

    struct chunk *chunks; /* by stream, then in file order */
    size_t chunk_count;
    struct thread *threads;
    size_t thread_count;

    struct fact *facts;
    size_t fact_count;
    struct allocator_function *functions; /* by number */
    size_t function_count;
    const struct name **names; /* NULL for one that was withdrawn */
    size_t name_count;
    struct loaded_module *modules;
    size_t module_count;
    struct frame **frames;
    size_t frame_count;
    const struct stack **stacks;
    size_t stack_count;
    struct marker_match *matches;
    size_t match_count;
    struct recorded_input *inputs; /* in the order of their first reading */
    size_t input_count;
    uint32_t *reaped; /* the pids of the children that it has waited for */
    size_t reaped_count;
    struct recorded_schedule schedule;
    /* Of the profile; see recorded_profile.h. */
    struct block *blocks;
    size_t block_count;
    struct buffer instruction_lengths;
    struct scope_definition *scopes;
    size_t scope_count;
    struct chunk_list tables;
    struct warnings warnings; /* the shim's own */

    /* The first damage found, or NULL. Reading records may find more, so look afterwards. */
    char *damage;
    bool cut;
};

/* NULL, with the reason in `problem` (free it), if there is no valid header. Damage further on
 * gives an image with all the chunks that could be found. definitions_read fills in the rest. */
struct image *image_open(struct catalog *catalog, struct source source, char **problem);
void image_free(struct image *image);

void image_note_damage(struct image *image, uint64_t offset, const char *what);

/* A logical key as a key of a number_map, which cannot hold 0. */
static inline uint64_t image_map_key(uint64_t key)
{
    return key ? key : UINT64_MAX;
}

/* Empty if the fact is not there. */
const char *image_fact(const struct image *image, const char *key);
/* The last part of the program's path. */
const char *image_program(const struct image *image);
/* The arguments as a shell would take them. */
const char *image_command(const struct image *image);
/* "t1 (rustc)". */
const char *thread_title(const struct thread *thread);

#endif

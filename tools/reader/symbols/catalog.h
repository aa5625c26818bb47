/* The names, modules, frames and stacks of all the runs that a command reads. Each is stored once,
 * so within a catalog equal means the same pointer, whichever process or run it came from. */
#ifndef TOOLS_READER_SYMBOLS_CATALOG_H
#define TOOLS_READER_SYMBOLS_CATALOG_H

#include "shim/common/text.h"
#include "tools/base/pool.h"
#include "tools/base/warnings.h"

#include <uthash.h>

/* Of an allocator function, a marker or a source of randomness. */
struct name {
    const char *text;
    uint32_t index; /* from 0, among the catalog's names */
    UT_hash_handle hh;
};

struct module_key {
    const char *path;
    const char *build_id; /* hexadecimal; empty if it has none */
    uint64_t run_id;      /* 0 if there is a build id; else it tells one build from the next */
};

struct module {
    struct module_key key;
    const char *name;    /* the last part of the path */
    uint64_t first_seen; /* in nanoseconds since 1970 */
    struct catalog *catalog;
    const char *saved_path; /* where the shim would have put a copy of its file, or NULL */
    bool unusable;          /* its file was sought in vain, or is its twin's */
    struct binary *binary;  /* read through binary_of */
    struct module *twin;    /* of another run, with the very same file and its binary; or NULL */
    struct places *places;  /* read through place_at */
    const char *caveat;     /* a warning about its names, which is kept with them; or NULL */
    UT_hash_handle hh;
};

/* A place in the source. */
struct location {
    const char *function; /* "module+0x1f" if it is not `named` */
    const char *file;     /* empty if unknown */
    uint32_t line;        /* 0 if unknown */
    bool named;
};

enum { MAX_LOCATIONS = 64 }; /* at one address; deeper inlining loses its innermost part */

/* The functions at one address: those that were inlined, from the innermost, then the real one. */
struct locations {
    const struct location *items;
    size_t count;
};

struct frame_key {
    struct module *module; /* one with an empty path for generated code */
    uint64_t offset;
};

struct frame {
    struct frame_key key;
    const char *function;       /* read through frame_function */
    const char *title;          /* if other functions share its code; see location_title */
    struct locations locations; /* read through frame_locations */
    bool from_symbols;          /* the locations are not just the stand-in for an unusable binary */
    UT_hash_handle hh;
};

struct stack {
    uint32_t index; /* from 0, among the catalog's stacks */
    uint32_t depth;
    UT_hash_handle hh;
    struct frame *frames[]; /* from the innermost */
};

struct catalog {
    struct string_entry *strings;
    struct name *names;
    struct module *modules;
    struct frame *frames;
    struct stack *stacks;
    struct function_entry *functions;
    struct binary *open_binaries; /* from the one that was used longest ago */
    uint32_t name_count;
    uint32_t stack_count;
    /* What stands for an id of 0, or for one whose definition was lost. */
    const struct name *no_name;
    struct module *no_module;
    struct frame *no_frame;
    const struct stack *no_stack;
    struct warnings warnings; /* about binaries; they appear as frames are resolved */
    struct pool pool;
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);

/* A terminated copy. A zero byte within the text becomes the four characters \x00. */
const char *catalog_string(struct catalog *catalog, struct span text);
const char *catalog_format(struct catalog *catalog, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const struct name *catalog_name(struct catalog *catalog, struct span text);
/* The key's strings are the catalog's own. */
struct module *catalog_module(struct catalog *catalog, struct module_key key, uint64_t seen_at);
/* NULL if nothing has mentioned it yet. */
struct module *catalog_find_module(const struct catalog *catalog, struct module_key key);
/* Adds the warning too. The text is the catalog's. */
void module_add_caveat(struct module *module, const char *text);
struct frame *catalog_frame(struct module *module, uint64_t offset);
const struct stack *catalog_stack(struct catalog *catalog, struct frame *const *frames,
                                  uint32_t depth);

#endif

/* The functions that addresses belong to. Each is stored once in its catalog. */
#ifndef TOOLS_READER_SYMBOLS_FUNCTIONS_H
#define TOOLS_READER_SYMBOLS_FUNCTIONS_H

#include "tools/reader/symbols/catalog.h"

/* A function of the source in one build, with all its clones and cold parts. Strings are the
 * catalog's. */
struct function {
    struct module *module;
    const char *name; /* with no hash or suffix; "module+0x1f20", its start, if it is not `named` */
    const char *file; /* where it is defined; empty if unknown */
    uint32_t line;    /* likewise; 0 if unknown */
    uint32_t ordinal; /* tells namesakes apart where file and line do not */
    bool named;
    uint32_t shape; /* if not `named`: a hash of its size and unwind rules, which moving it keeps */
    uint64_t start; /* if not `named` */
    /* Other functions whose code is at the same addresses, so that their counts are in this one. */
    const char *const *sharers;
    size_t sharer_count;

    const char *title; /* the name, and any sharers: "a (shares code with b)" */
    /* The same pointer in every run and process of one build. Between builds, see pairing.h. */
    const char *key;
};

/* The catalog's copy. It fills in `named`, `title`, `key`, and a NULL `name` or `file`. */
const struct function *function_intern(struct function described);

/* "a (shares code with b, c and 5 more)", or just the name. */
const char *function_title(struct catalog *catalog, const char *name, const char *const *sharers,
                           size_t sharer_count);

void functions_release(struct catalog *catalog);

/* Without a library's version, or the hash that Rust puts in a file's name. */
const char *module_stem(const struct module *module);

#endif

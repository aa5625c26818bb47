/* Names in the form that outlives the binaries. docs/trace-format.md gives the layout. */
#ifndef TOOLS_READER_SYMBOLS_SYMBOL_FILE_H
#define TOOLS_READER_SYMBOLS_SYMBOL_FILE_H

#include "tools/base/fields.h"
#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/catalog.h"

#define SYMBOL_FILE_MAGIC "DETSYMS"

enum { SYMBOL_FILE_VERSION = 2 };

struct symbol_file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of all that follows */
};

/* Version 1 has only frames, with neither this number before each nor a title after it. */
enum symbol_file_entry { SYMBOL_FILE_FRAME, SYMBOL_FILE_PLACES, SYMBOL_FILE_CAVEAT };

/* A string is 0 for none, 1 and a text the first time, and from then on 2 + its place among the
 * texts. */
enum { STRING_NONE, STRING_NEW, STRING_FIRST_REPEAT };

struct symbol_writer *symbol_writer_new(void);
/* These find the names. What has none, for want of its binary, is left out. */
void symbol_writer_add_frame(struct symbol_writer *writer, struct frame *frame);
void symbol_writer_add_place(struct symbol_writer *writer, struct module *module, uint64_t offset);
/* Frees the writer. Free the result's data. */
struct buffer symbol_writer_finish(struct symbol_writer *writer);

/* Gives the catalog's frames and modules their names. A damaged file adds a warning instead. */
void symbol_file_load(struct catalog *catalog, const struct source *source);

#endif

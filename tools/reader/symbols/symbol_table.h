/* The functions in a binary's table of symbols. */
#ifndef TOOLS_READER_SYMBOLS_SYMBOL_TABLE_H
#define TOOLS_READER_SYMBOLS_SYMBOL_TABLE_H

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/catalog.h"
#include "tools/reader/symbols/naming.h"

#include <elfutils/libdwfl.h>

/* A symbol is given as one of the table's ranges. */
struct symbol_table;

/* The function of the source that a symbol's code came from. */
struct symbol_origin {
    uint64_t start;   /* of its main part */
    const char *file; /* for a static function, the last part of its path; or NULL */
    uint32_t ordinal; /* among static functions with this name and file */
};

struct symbol_table *symbol_table_read(const struct module *module, Dwfl_Module *file);
void symbol_table_free(struct symbol_table *table);

/* The symbol whose size takes in the address, or NULL. */
const struct address_range *symbol_table_find(const struct symbol_table *table, uint64_t address,
                                              struct extent *extent);
/* The last symbol without a size from the extent's start up to the address, or NULL. */
const struct address_range *symbol_table_find_label(const struct symbol_table *table,
                                                    uint64_t address, struct extent *extent);
/* The mangled name of the indirect function whose chooser starts at the address, or NULL. */
const char *symbol_table_chooser(const struct symbol_table *table, uint64_t address);

/* Its name, then those of other functions that were merged with it. */
struct naming symbol_table_names(const struct symbol_table *table,
                                 const struct address_range *symbol);
struct symbol_origin symbol_table_origin(struct symbol_table *table,
                                         const struct address_range *symbol);

#endif

/* All that names a module's code: its file with any separate debug information, or for generated
 * code the runtime's perf map. Addresses are those of the file, without the load bias. Strings are
 * the catalog's, and what is unknown is NULL or 0. */
#ifndef TOOLS_READER_SYMBOLS_BINARY_H
#define TOOLS_READER_SYMBOLS_BINARY_H

#include "tools/reader/symbols/address_ranges.h"
#include "tools/reader/symbols/functions.h"
#include "tools/reader/symbols/naming.h"

#define GENERATED_CODE "(generated code)"

/* NULL unless the file that the run had can be found. It is valid until the next call. */
struct binary *binary_of(struct module *module);
void binaries_release(struct catalog *catalog);

/* Cheap: it reads debug information only to choose among merged functions. */
struct naming binary_names_at(struct binary *binary, uint64_t address);
/* Never NULL. */
const struct function *binary_function_at(struct binary *binary, struct module *module,
                                          uint64_t address, struct extent *extent);
struct location binary_line_at(struct binary *binary, uint64_t address, struct extent *extent);
/* See struct locations. Returns how many there are, at least one. */
size_t binary_locate(struct binary *binary, uint64_t address,
                     struct location locations[MAX_LOCATIONS]);

#endif

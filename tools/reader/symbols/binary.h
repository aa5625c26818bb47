/* A module's file on this machine, with its separate debug file if there is one. Addresses are
 * those of the file, without the load bias. */
#ifndef TOOLS_READER_SYMBOLS_BINARY_H
#define TOOLS_READER_SYMBOLS_BINARY_H

#include "tools/reader/symbols/catalog.h"

/* NULL, with the reason in `problem`, unless the file is the one that the run had. */
struct binary *binary_open(const struct module *module, const char **problem);
void binary_close(struct binary *binary);

/* The mangled name of the function that covers the address, or NULL. */
const char *binary_symbol_at(struct binary *binary, uint64_t address);
/* From debug information. Returns how many locations there are; what is unknown is NULL. */
size_t binary_locate(struct binary *binary, uint64_t address,
                     struct location locations[MAX_LOCATIONS]);

#endif

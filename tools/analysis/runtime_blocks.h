/* Telling the blocks that a runtime keeps for itself from those that it hands to the program.
 *
 * libc, the loader and the C++ and Rust libraries leave their buffers and tables to the end of the
 * process. Making them free those would change the program and its count, so they are known by
 * their stacks instead. A block that is not recognised is the program's. */
#ifndef TOOLS_ANALYSIS_RUNTIME_BLOCKS_H
#define TOOLS_ANALYSIS_RUNTIME_BLOCKS_H

#include "tools/reader/symbols/catalog.h"

/* libc, the loader, or a language's own library. */
bool module_is_runtime(const struct module *module);

bool runtime_keeps_blocks_of(const struct stack *stack);

#endif

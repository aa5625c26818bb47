/* The symbol tables of a loaded object's file. */
#ifndef SHIM_DIVERT_SYMBOLS_H
#define SHIM_DIVERT_SYMBOLS_H

#include "shim/divert/divert.h"

typedef void symbol_visitor(const char *symbol, const struct function *function, void *argument);

/* Visits the wanted functions in the full table: the file's, or else that of its separate debug
 * file. With neither, visits the exported ones. A symbol is valid only during its visit. */
void symbols_visit(const struct link_map *object, bool (*wanted)(const char *symbol),
                   symbol_visitor *visitor, void *argument);

#endif

/* Allocators whose functions have a prefix, as Rust's crates build them: mi_malloc, _rjem_mallocx,
 * je_free, tc_calloc. They stand beside libc's, in a library or in the executable. */
#ifndef SHIM_RECORD_HEAP_PREFIXED_H
#define SHIM_RECORD_HEAP_PREFIXED_H

#include "shim/divert/divert.h"

/* `symbol` lasts only for the visit. */
typedef void prefixed_visitor(const char *symbol, const struct function *function,
                              const struct allocator_function *allocator);

/* Visits those in the executable's symbol table and among the libraries' exports. */
void prefixed_visit(prefixed_visitor *visitor);

#endif

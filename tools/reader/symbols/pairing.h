/* Which function of one build is which of another. No single key can say: checkouts differ in their
 * folders, programs are renamed, functions move, and stripped ones have only their addresses. */
#ifndef TOOLS_READER_SYMBOLS_PAIRING_H
#define TOOLS_READER_SYMBOLS_PAIRING_H

#include "tools/reader/symbols/functions.h"

#define NO_PARTNER SIZE_MAX

/* Within a side, no two functions may have one key. Gives, for each of `base`, its partner's index
 * in `new` or NO_PARTNER. Free it. */
size_t *functions_pair(const struct function *const *base, size_t base_count,
                       const struct function *const *new, size_t new_count);

/* How many of the last parts of two paths are the same: 2 for a/src/x.c and b/src/x.c. */
uint32_t paths_common_parts(const char *left, const char *right);

#endif

/* What a table of symbols, or anything that stands in for one, says about the code at an address.
 */
#ifndef TOOLS_READER_SYMBOLS_NAMING_H
#define TOOLS_READER_SYMBOLS_NAMING_H

#include "tools/base/memory.h"

/* Strings are the catalog's. */
struct naming {
    const char **names; /* none if it is unknown, several if the code is shared; free the array */
    size_t count;
};

static inline void naming_add(struct naming *naming, const char *name)
{
    for (size_t index = 0; index < naming->count; index++)
        if (naming->names[index] == name)
            return;
    APPEND(naming->names, naming->count, name);
}

#endif

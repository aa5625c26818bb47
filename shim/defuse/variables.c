#include "shim/defuse/variables.h"

#include "shim/common/settings.h"

#include <string.h>

void variables_keep_chosen(char **environment)
{
    size_t count = 0;
    for (char **next = environment; *next; next++) {
        char *const entry = *next;
        *next = NULL;
        if (!settings_keep_variable(entry, settings.keep))
            continue;
        size_t place = count++;
        for (; place > 0 && strcmp(environment[place - 1], entry) > 0; place--)
            environment[place] = environment[place - 1];
        environment[place] = entry;
    }
}

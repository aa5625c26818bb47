#include "shim/defuse/variables.h"

#include "shim/common/settings.h"

#include <string.h>

enum { LONGEST_NAME = 1024 };

static bool matches_any(const char *patterns, const char *name)
{
    struct span list = span_of(patterns);
    for (struct span pattern; span_next_item(&list, ",", &pattern);)
        if (span_glob_matches(pattern, name))
            return true;
    return false;
}

static bool is_kept(const char *entry)
{
    char name[LONGEST_NAME];
    struct text text = text_in(name, sizeof name);
    const char *const equals = strchr(entry, '=');
    text_append_span(&text, (struct span){entry, equals ? (size_t)(equals - entry) : 0});
    return equals && (matches_any("PATH,HOME,TMPDIR,LD_*," SETTING_PREFIX "*", name) ||
                      matches_any(settings.keep, name));
}

void variables_keep_chosen(char **environment)
{
    size_t count = 0;
    for (char **next = environment; *next; next++) {
        char *const entry = *next;
        *next = NULL;
        if (!is_kept(entry))
            continue;
        size_t place = count++;
        for (; place > 0 && strcmp(environment[place - 1], entry) > 0; place--)
            environment[place] = environment[place - 1];
        environment[place] = entry;
    }
}

#include "tools/base/warnings.h"

#include "tools/base/memory.h"
#include "tools/base/numbers.h"

#include <string.h>

enum { NAMED_SUBJECTS = 3 };

static bool holds(const struct warnings *warnings, const char *text)
{
    for (size_t index = 0; index < warnings->count; index++)
        if (strcmp(warnings->texts[index], text) == 0)
            return true;
    return false;
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    if (warnings->count == MAX_WARNINGS)
        return;
    va_list values;
    va_start(values, format);
    char *const text = warnings->count == MAX_WARNINGS - 1
                           ? xstrdup("further warnings are left out")
                           : string_format_list(format, values);
    va_end(values);
    if (holds(warnings, text))
        free(text);
    else
        APPEND(warnings->texts, warnings->count, text);
}

void warnings_add_all(struct warnings *warnings, const char *prefix, const struct warnings *others)
{
    for (size_t index = 0; index < others->count; index++)
        warnings_add(warnings, "%s%s", prefix, others->texts[index]);
}

void warnings_free(struct warnings *warnings)
{
    for (size_t index = 0; index < warnings->count; index++)
        free(warnings->texts[index]);
    free(warnings->texts);
    *warnings = (struct warnings){0};
}

void subjects_add(struct subjects *subjects, const char *format, ...)
{
    if (++subjects->count > NAMED_SUBJECTS)
        return;
    char *subject;
    FORMAT_ARGUMENTS(subject, format);
    char *const earlier = subjects->first_few;
    subjects->first_few =
        string_format("%s%s%s", earlier ? earlier : "", earlier ? ", " : "", subject);
    free(earlier);
    free(subject);
}

char *subjects_take(struct subjects *subjects)
{
    char *list = subjects->first_few;
    if (subjects->count > NAMED_SUBJECTS)
        list = reconcat(list, list, " and ", number_grouped(subjects->count - NAMED_SUBJECTS).text,
                        " more", NULL);
    *subjects = (struct subjects){0};
    return list;
}

void warnings_add_about(struct warnings *warnings, struct subjects *subjects, const char *problem,
                        const char *advice)
{
    char *const list = subjects_take(subjects);
    if (list)
        warnings_add(warnings, "%s: %s. %s", problem, list, advice);
    free(list);
}

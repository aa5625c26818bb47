#include "tools/base/memory.h"

#include <stdio.h>
#include <string.h>

char *string_format_list(const char *format, va_list values)
{
    char *string;
    if (vasprintf(&string, format, values) < 0)
        xmalloc_failed(strlen(format));
    return string;
}

char *string_format(const char *format, ...)
{
    char *string;
    FORMAT_ARGUMENTS(string, format);
    return string;
}

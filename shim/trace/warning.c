#include "shim/trace/warning.h"

#include "shim/trace/definitions.h"
#include "shim/trace/run.h"

void trace_warn(const char *format, ...)
{
    char buffer[MESSAGE_SIZE];
    struct text warning = text_in(buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&warning, format, arguments);
    va_end(arguments);
    if (trace_run_claim(format[0] == '%' ? buffer : format))
        message_print("warning: %s", buffer);
    DEFINE(TRACE_WARNING, TEXT(buffer));
}

#include "tools/base/message.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"
#include "tools/base/unicode.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PROGRESS_DELAY = 1000000000, PROGRESS_PERIOD = 100000000 }; /* nanoseconds */

static int64_t next_progress_time;
static bool progress_visible;

__attribute__((format(printf, 2, 0))) static void print_line(const char *prefix, const char *format,
                                                             va_list values)
{
    char *const raw = string_format_list(format, values);
    char *const line = unicode_printable(raw);
    progress_clear();
    fflush(stdout); /* keeps the order where both streams go to one place */
    fprintf(stderr, "detshim: %s%s\n", prefix, line);
    free(line);
    free(raw);
}

void message_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_line("", format, values);
    va_end(values);
}

void message_warning(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_line("warning: ", format, values);
    va_end(values);
}

void progress_show(const char *work, uint64_t done, uint64_t total)
{
    if (next_progress_time == INT64_MAX)
        return;
    const int64_t now = system_clock(CLOCK_MONOTONIC);
    if (next_progress_time == 0)
        next_progress_time = isatty(STDERR_FILENO) ? now + PROGRESS_DELAY : INT64_MAX;
    if (now < next_progress_time || total == 0)
        return;
    next_progress_time = now + PROGRESS_PERIOD;
    progress_visible = true;
    fprintf(stderr, "\r%s: %.0f%%\033[K", work,
            done < total ? 100.0 * (double)done / (double)total : 100.0);
    fflush(stderr);
}

void progress_clear(void)
{
    if (!progress_visible)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    progress_visible = false;
}

/* The text of a source file that debug information names. */
#ifndef TOOLS_READER_SYMBOLS_SOURCE_TEXT_H
#define TOOLS_READER_SYMBOLS_SOURCE_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct source_text {
    char *path;        /* where it was found; NULL if it was not */
    uint64_t modified; /* in nanoseconds since 1970 */
    char **lines;      /* without line ends, and with tabs as spaces */
    size_t line_count;
};

/* Looks for the path's last parts under `folder`, which may be NULL, from the most parts to the
 * name alone. Failing that it takes the path itself, from `base` if it is relative. */
struct source_text source_text_read(const char *path, const char *folder, const char *base);
void source_text_free(struct source_text *text);

/* In nanoseconds since 1970, or UINT64_MAX if there is no such file. */
uint64_t file_modification_time(const char *path);

#endif

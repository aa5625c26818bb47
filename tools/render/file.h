/* A file that appears whole or not at all, so that a failure never costs the one it replaces. */
#ifndef TOOLS_RENDER_FILE_H
#define TOOLS_RENDER_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct output_file {
    FILE *stream;
    const char *path;
    char *temporary_path; /* NULL when writing straight to a device, a pipe or stdout */
};

/* "-" is stdout. `mode` is for a new file, before the umask. On failure both print one line and
 * return false. */
bool output_file_open(struct output_file *file, const char *path, mode_t mode);
bool output_file_close(struct output_file *file);
/* Closes it and leaves nothing behind. */
void output_file_abandon(struct output_file *file);

#endif

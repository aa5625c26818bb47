/* A file that appears whole or not at all, so that a failure never costs the one it replaces. */
#ifndef TOOLS_RENDER_FILE_H
#define TOOLS_RENDER_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Only results may be read by other users: the rest hold the program's arguments. */
enum file_kind { FILE_OF_RESULTS, FILE_OF_PACK, FILE_OF_RUN };

struct output_file {
    FILE *stream;
    const char *path;
    char *temporary_path; /* NULL when writing straight to a device, a pipe or stdout */
    char *target;         /* the path, with links resolved */
};

/* "-" is stdout. A pack or a run's file is replaced only by one of its own kind: with the page's
 * name forgotten, `report --html base.pack` would otherwise cost the baseline. On failure both
 * print one line and return false. */
bool output_file_open(struct output_file *file, const char *path, enum file_kind kind);
bool output_file_close(struct output_file *file);
/* Closes it and leaves nothing behind. */
void output_file_abandon(struct output_file *file);

#endif

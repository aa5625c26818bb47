/* The files that a run's command line named and that the run left unchanged: its program, script
 * and inputs. `detshim run` lists their digests in RUN.files, so that runs of an edited script are
 * not taken for noise. A line is the run's id, the digest and the path, with spaces between. */
#ifndef TOOLS_READER_TRACE_NAMED_FILES_H
#define TOOLS_READER_TRACE_NAMED_FILES_H

#include <stddef.h>
#include <stdint.h>

#define NAMED_FILES_SUFFIX ".files"

struct named_file {
    uint64_t run_id;
    uint64_t digest;
    const char *path;
};

struct named_files {
    struct named_file *items;
    size_t count;
};

/* Free the line. It has no newline. */
char *named_file_line(const struct named_file *file);

/* Adds the line's file, unless the line is malformed. The line must last. */
void named_files_add(struct named_files *files, const char *line);

#endif

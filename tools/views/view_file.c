#include "tools/views/view_file.h"

#include "include/detshim_trace.h"
#include "tools/base/message.h"
#include "tools/reader/pack/pack.h"

#include <string.h>
#include <sys/stat.h>

static bool holds_recording(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const struct source source = {.path = path, .size = (uint64_t)status.st_size};
    char magic[sizeof TRACE_MAGIC];
    return pack_is_ours(&source) || (source_read(&source, 0, magic, sizeof magic) &&
                                     memcmp(magic, TRACE_MAGIC, sizeof magic) == 0);
}

bool view_file_open(struct output_file *file, const char *path)
{
    if (!holds_recording(path))
        return output_file_open(file, path, DEFFILEMODE);
    message_error("will not replace %s, which holds a recorded run; name the file to write first, "
                  "and the run after it",
                  path);
    return false;
}

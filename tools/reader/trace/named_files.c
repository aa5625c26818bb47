#include "tools/reader/trace/named_files.h"

#include "shim/common/text.h"
#include "tools/base/memory.h"

#include <inttypes.h>
#include <string.h>

enum { DIGITS = 16, PATH_START = 2 * (DIGITS + 1) };

char *named_file_line(const struct named_file *file)
{
    return string_format("%016" PRIx64 " %016" PRIx64 " %s", file->run_id, file->digest,
                         file->path);
}

void named_files_add(struct named_files *files, const char *line)
{
    struct named_file file;
    if (strlen(line) > PATH_START &&
        span_to_number_in_base((struct span){line, DIGITS}, 16, &file.run_id) &&
        span_to_number_in_base((struct span){line + DIGITS + 1, DIGITS}, 16, &file.digest)) {
        file.path = line + PATH_START;
        APPEND(files->items, files->count, file);
    }
}

#include "tools/render/file.h"

#include "tools/base/memory.h"
#include "tools/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(struct output_file *file)
{
    message_error("cannot write %s: %s", file->path, strerror(errno));
    output_file_abandon(file);
    return false;
}

bool output_file_open(struct output_file *file, const char *path, mode_t mode)
{
    struct stat status;
    *file = (struct output_file){.path = path};
    if (strcmp(path, "-") == 0) {
        file->stream = stdout;
    } else if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        file->stream = fopen(path, "we");
    } else {
        file->temporary_path = string_format("%s.%d.partial", path, getpid());
        const int32_t descriptor =
            open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    }
    return file->stream || fail(file);
}

bool output_file_close(struct output_file *file)
{
    if (file->stream == stdout)
        return true; /* it is checked when the command ends */
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return fail(file);
    const bool closed = fclose(file->stream) == 0;
    file->stream = NULL;
    if (!closed || (file->temporary_path && rename(file->temporary_path, file->path) != 0))
        return fail(file);
    free(file->temporary_path);
    return true;
}

void output_file_abandon(struct output_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    free(file->temporary_path);
}

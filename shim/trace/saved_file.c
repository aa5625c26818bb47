#include "shim/trace/saved_file.h"

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/trace/run.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum { LEAST_LEFT_FREE = 128 << 20 };

/* The program and the trace need the disk more. Passing RLIMIT_FSIZE would raise a signal. */
static bool has_room(uint64_t size)
{
    struct rlimit limit = {0};
    struct statfs disk = {0};
    return SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) == 0 && size <= limit.rlim_cur &&
           SYSTEM_CALL(SYS_statfs, trace_run.folder, &disk) == 0 &&
           (!disk.f_blocks || disk.f_bavail * (uint64_t)disk.f_bsize >= size + LEAST_LEFT_FREE);
}

int64_t saved_file_open(uint64_t id, const char *suffix, uint64_t size)
{
    char path[PATH_MAX];
    struct text name = text_in(path, sizeof path);
    text_format(&name, "%s/" TRACE_FILE_STEM "%s", trace_run.folder, trace_run.id, id, suffix);
    struct stat status = {0};
    if (!*trace_run.folder || name.overflowed || !has_room(size))
        return -ENOSPC;
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
        (uint64_t)status.st_size == size)
        return -EEXIST;
    return SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                       0600);
}

void saved_file_write(int64_t file, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const int64_t written =
            SYSTEM_CALL(SYS_pwrite64, file, (const char *)bytes + done, size - done, offset + done);
        if (written <= 0)
            return;
        done += (size_t)written;
    }
}

#include "shim/launch/perf_map.h"

#include "shim/common/system.h"
#include "shim/core/process.h"
#include "shim/defuse/ids.h"
#include "shim/trace/file.h"
#include "shim/trace/saved_file.h"

#include <fcntl.h>
#include <sys/stat.h>

static void copy(const char *path, size_t size)
{
    const int64_t map =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (map < 0)
        return;
    const int64_t saved = saved_file_open(process.identity.key, TRACE_MAP_SUFFIX, size);
    if (saved >= 0) {
        SYSTEM_CALL(SYS_sendfile, saved, map, NULL, size);
        SYSTEM_CALL(SYS_close, saved);
    }
    SYSTEM_CALL(SYS_close, map);
}

static void save(enum trace_ending ending)
{
    (void)ending;
    char path[64];
    struct text name = text_in(path, sizeof path);
    const int32_t id = ids_defused(process.id);
    text_format(&name, TRACE_PERF_MAP_PATH, (uint32_t)id);
    struct stat status = {0};
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) && status.st_uid == (uid_t)SYSTEM_CALL(SYS_geteuid) &&
        trace_began_before(trace_header, (uint64_t)status.st_mtim.tv_sec,
                           (uint64_t)status.st_mtim.tv_nsec))
        copy(path, (size_t)status.st_size);
}

const struct lifecycle perf_map_lifecycle = {.image_ending = save};

#include "shim/trace/run_memory.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* A store into a page that can get no block would raise a signal. Kernels before 5.14 cannot tell.
 */
static bool allocate(uintptr_t start, size_t size)
{
    const int64_t result = SYSTEM_CALL(SYS_madvise, start, size, MADV_POPULATE_WRITE);
    return result == 0 || result == -EINVAL;
}

static void *map_shared(int64_t file, size_t size, size_t ready)
{
    const int64_t place = memory_map_file(size, PROT_READ | PROT_WRITE,
                                          MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file);
    if (system_failed(place))
        return NULL;
    /* Reading ahead would fill the page cache with the file's holes. */
    SYSTEM_CALL(SYS_madvise, place, size, MADV_RANDOM);
    return allocate((uintptr_t)place, ready) ? (void *)place : NULL;
}

void *run_memory_map(const char *name, size_t size, size_t ready)
{
    char path[PATH_MAX];
    struct text text = text_in(path, sizeof path);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    text_format(&text, "%s/.%016lx-%s", trace_run.folder, trace_run.id, name);
    if (!*trace_run.folder || text.overflowed)
        return NULL;
    const int64_t file =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return NULL;
    /* Growing past RLIMIT_FSIZE raises a signal. */
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    const bool sized = SYSTEM_CALL(SYS_lseek, file, 0, SEEK_END) == (int64_t)size ||
                       (size <= limit.rlim_cur && SYSTEM_CALL(SYS_ftruncate, file, size) == 0);
    void *const memory = sized ? map_shared(file, size, ready) : NULL;
    SYSTEM_CALL(SYS_close, file);
    return memory;
}

void *run_memory_map_or_own(const char *name, size_t size, size_t ready)
{
    void *const memory = run_memory_map(name, size, ready);
    return memory ? memory : map_shared(-1, size, ready);
}

bool run_memory_extend(void *element, size_t size)
{
    const uintptr_t next_page = round_up((uintptr_t)element, memory_page_size);
    return next_page >= (uintptr_t)element + size || allocate(next_page, memory_page_size);
}

#include "shim/trace/file.h"

#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/base/message.h"
#include "shim/base/thread_base.h"
#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/trace/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>

enum {
    /* Left free for the program's own writes; half of a disk that is smaller than twice this. */
    DISK_RESERVE = 64 << 20,
    /* The header, and a page each for the definitions and the first thread. A file starts with
     * these, and the first process may take them regardless, so that the run can say what it lost.
     */
    ESSENTIAL_PAGES = 3,
    OWNER_ONLY = S_IRUSR | S_IWUSR,
};

static struct trace_header stand_in;
struct trace_header *trace_header = &stand_in;

#define MIRROR_CAPACITY ((size_t)16 << 30)

/* One mapping of the file from `start` to `end`, for all the streams that have no window. */
static struct mirror {
    uint8_t *base;
    uint64_t start;
    uint64_t end;
} mirror;

static struct lock lock;
static char path[PATH_MAX] SPARSE;
static struct stat created;
static bool growing;
/* A mapping of the page just past the end of the file, from which the next chunk is extended. */
static uint8_t *anchor;
/* How much of the file is allocated and mapped along with the header. */
static uint64_t ready_size;
/* The nearest ancestor's header that a fork has left mapped, for a child with no file to tell. */
static struct trace_header *inherited_header;
static bool warned;
static const char *sandbox_cause;

void trace_file_note_loss(enum trace_loss loss, const char *cause)
{
    bool known = __atomic_fetch_or(&trace_header->losses, loss, __ATOMIC_RELAXED);
    if (trace_header == &stand_in && inherited_header)
        known = __atomic_fetch_or(&inherited_header->losses, TRACE_LOSS_CHILD, __ATOMIC_RELAXED);
    if (!known && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED) && trace_run_claim("loss"))
        message_print("warning: records are missing from %s: %s", path, cause);
}

void trace_file_blame_sandbox(const char *cause)
{
    sandbox_cause = cause;
}

/* These are the errors that filters give, and that the shim's own file otherwise does not. */
static bool is_from_unseen_filter(int64_t error)
{
    return (error == -EPERM || error == -ENOSYS) &&
           SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED;
}

static void stop(int64_t error)
{
    growing = false;
    if (!sandbox_cause && is_from_unseen_filter(error))
        sandbox_cause = "a seccomp filter that the shim did not see being installed forbids its "
                        "system calls";
    if (sandbox_cause) {
        trace_file_note_loss(TRACE_LOSS_SANDBOX, sandbox_cause);
        return;
    }
    trace_file_note_loss(error == -ENOSPC || error == -EDQUOT ? TRACE_LOSS_DISK_FULL
                         : error == -EFBIG                    ? TRACE_LOSS_FILE_LIMIT
                         : error == -ENOMEM                   ? TRACE_LOSS_MEMORY
                                                              : TRACE_LOSS_FILE_ERROR,
                         system_error_text(error));
}

static bool disk_has_room(size_t growth)
{
    struct statfs disk = {0};
    if (SYSTEM_CALL(SYS_statfs, path, &disk) < 0 || !disk.f_blocks)
        return true;
    const uint64_t half = disk.f_blocks * (uint64_t)disk.f_bsize / 2;
    return disk.f_bavail * (uint64_t)disk.f_bsize >=
           growth + (half < DISK_RESERVE ? half : DISK_RESERVE);
}

/* Growing past RLIMIT_FSIZE raises a signal, so the limit is looked at first. */
static int64_t check_growth(uint64_t end, size_t growth, enum trace_origin origin)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    if (end + growth > limit.rlim_cur)
        return -EFBIG;
    const bool essential =
        origin == TRACE_ORIGIN_FIRST && end + growth <= ESSENTIAL_PAGES * memory_page_size;
    return essential || disk_has_room(growth) ? 0 : -ENOSPC;
}

static bool is_own_file(const struct stat *status)
{
    return status->st_dev == created.st_dev && status->st_ino == created.st_ino;
}

/* A write gets its pages from the kernel in large pieces, at a third of the cost of faults. It may
 * fail without harm. Its descriptor would change the numbers that other threads get. */
static void write_zeroes(uint64_t offset)
{
    static uint8_t zeroes[TRACE_WINDOW_SIZE] SPARSE;
    const struct thread_base *const thread = thread_base_first();
    if (!thread || thread->next)
        return;
    struct stat status = {0};
    const int64_t file =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    if (SYSTEM_CALL(SYS_fstat, file, &status) == 0 && is_own_file(&status))
        SYSTEM_CALL(SYS_pwrite64, file, zeroes, sizeof zeroes, offset);
    SYSTEM_CALL(SYS_close, file);
}

static int64_t lengthen(uint64_t end, size_t growth)
{
    struct stat now = {0};
    int64_t result = SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &now, AT_SYMLINK_NOFOLLOW);
    if (result < 0)
        return result;
    if (!is_own_file(&now))
        return -ESTALE;
    result = check_growth(end, growth, trace_header->identity.origin);
    if (result == 0)
        result = SYSTEM_CALL(SYS_truncate, path, end + growth);
    if (result == 0 && growth == TRACE_WINDOW_SIZE)
        write_zeroes(end);
    return result;
}

/* Kernels before 5.14 cannot populate, but when they store into a page that has no block they too
 * report an error instead of raising a signal. */
static int64_t allocate_blocks(uint8_t *pages, size_t size)
{
    const int64_t result = SYSTEM_CALL(SYS_madvise, pages, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL)
        return result == -EFAULT ? -ENOSPC : result;
    for (uint8_t *page = pages; page < pages + size; page += memory_page_size) {
        if (SYSTEM_CALL(SYS_clock_getres, CLOCK_MONOTONIC, page) < 0)
            return -ENOSPC;
        memset(page, 0, sizeof(struct timespec));
    }
    return 0;
}

static int64_t move_mapping(void *from, size_t old_size, size_t size, void *to)
{
    const int64_t result =
        SYSTEM_CALL(SYS_mremap, from, old_size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to);
    return system_failed(result) ? result : 0;
}

/* The chunk is made ready beside the anchor, and replaces the window's contents only then. */
static int64_t map_next(void *window, size_t size)
{
    static uint8_t *workbench;
    if (!workbench && !(workbench = memory_map(TRACE_WINDOW_SIZE + memory_page_size, PROT_NONE)))
        return -ENOMEM;
    int64_t result = move_mapping(anchor, 0, size + memory_page_size, workbench);
    if (result == 0)
        result = allocate_blocks(workbench, size);
    if (result == 0)
        result = move_mapping(workbench + size, memory_page_size, memory_page_size, anchor);
    return result == 0 ? move_mapping(workbench, size, size, window) : result;
}

void *trace_file_reserve_window(void)
{
    static uint32_t windows;
    if (__atomic_load_n(&windows, __ATOMIC_RELAXED) > THREADS_WITH_OWN_MAPPINGS)
        return NULL;
    __atomic_add_fetch(&windows, 1, __ATOMIC_RELAXED);
    return memory_map(TRACE_WINDOW_SIZE, PROT_NONE);
}

/* Where the chunk that starts at `end` goes in the mirror, or NULL. The mirror is first extended
 * over the chunks that windows have taken since its last. */
static void *place_in_mirror(uint64_t end)
{
    if (!mirror.base)
        mirror = (struct mirror){memory_place(MIRROR_CAPACITY), end, end};
    const size_t mapped = mirror.end - mirror.start;
    const size_t wanted = end - mirror.start;
    if (wanted + TRACE_WINDOW_SIZE > MIRROR_CAPACITY ||
        (mapped && wanted > mapped &&
         system_failed(SYSTEM_CALL(SYS_mremap, mirror.base + mapped - memory_page_size,
                                   memory_page_size, memory_page_size + wanted - mapped, 0))))
        return NULL;
    mirror.end = end;
    return mirror.base + wanted;
}

static struct trace_chunk *publish_chunk(void *place, size_t size, const struct trace_chunk *start)
{
    struct trace_chunk *const chunk = place;
    *chunk = *start;
    chunk->size = (uint32_t)size;
    __atomic_store_n(&trace_header->file_size, trace_header->file_size + size, __ATOMIC_RELEASE);
    return chunk;
}

struct trace_chunk *trace_file_take_ready_chunk(size_t size, const struct trace_chunk *start)
{
    struct trace_chunk *chunk = NULL;
    lock_take(&lock);
    if (growing && trace_header->file_size + size <= ready_size) {
        chunk = publish_chunk(anchor, size, start);
        anchor += size;
    }
    lock_release(&lock);
    return chunk;
}

struct trace_chunk *trace_file_add_chunk(void *window, size_t size, const struct trace_chunk *start)
{
    struct trace_chunk *chunk = NULL;
    lock_take(&lock);
    if (growing) {
        const uint64_t end = trace_header->file_size;
        const bool mirrored = !window;
        window = mirrored ? place_in_mirror(end) : window;
        ready_size = 0;
        int64_t result = window ? lengthen(end, size) : -ENOMEM;
        if (result == 0 && (result = map_next(window, size)) < 0)
            SYSTEM_CALL(SYS_truncate, path, end);
        if (result == 0) {
            mirror.end += mirrored ? size : 0;
            chunk = publish_chunk(window, size, start);
        } else {
            stop(result);
        }
    }
    lock_release(&lock);
    return chunk;
}

static int64_t create_exclusively(struct trace_identity *identity)
{
    for (uint32_t arrival = 1;; arrival++) {
        struct text name = text_in(path, sizeof path);
        text_format(&name, "%s/" TRACE_FILE_STEM TRACE_FILE_SUFFIX, trace_run.folder, trace_run.id,
                    identity->key);
        const int64_t file = name.overflowed
                                 ? -ENAMETOOLONG
                                 : SYSTEM_CALL(SYS_openat, AT_FDCWD, path,
                                               O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
        if (file != -EEXIST)
            return file;
        *identity = identity_of_child(identity->creator_key, arrival, TRACE_ORIGIN_UNSEEN);
    }
}

/* With room for fewer pages, even the header alone can tell of the loss. */
static int64_t allocate_start(int64_t file, uint8_t *pages, enum trace_origin origin)
{
    int64_t result = 0;
    for (ready_size = ESSENTIAL_PAGES * memory_page_size; ready_size;
         ready_size -= memory_page_size) {
        if ((result = check_growth(0, ready_size, origin)) == 0 &&
            (result = SYSTEM_CALL(SYS_ftruncate, file, ready_size)) == 0 &&
            (result = allocate_blocks(pages, ready_size)) == 0)
            return 0;
    }
    SYSTEM_CALL(SYS_ftruncate, file, 0);
    return result;
}

static int64_t map_header(int64_t file, enum trace_origin origin, struct trace_header **header)
{
    SYSTEM_CALL(SYS_fstat, file, &created);
    /* The program's umask must not take away the owner's right to lengthen it. */
    if ((created.st_mode & OWNER_ONLY) != OWNER_ONLY)
        SYSTEM_CALL(SYS_fchmod, file, OWNER_ONLY);
    const int64_t result = memory_map_file((ESSENTIAL_PAGES + 1) * memory_page_size,
                                           PROT_READ | PROT_WRITE, MAP_SHARED, file);
    if (system_failed(result))
        return result;
    uint8_t *const pages = (uint8_t *)result;
    anchor = pages + memory_page_size;
    *header = (struct trace_header *)pages;
    return allocate_start(file, pages, origin);
}

void trace_file_create(struct trace_identity *identity)
{
    lock_reset(&lock);
    if (mirror.base)
        SYSTEM_CALL(SYS_munmap, mirror.base, mirror.end - mirror.start);
    mirror = (struct mirror){0};
    if (trace_header != &stand_in)
        inherited_header = trace_header;
    trace_header = &stand_in;
    growing = false;
    if (!*trace_run.folder) {
        warned = true;
        return;
    }
    struct trace_header *header = NULL;
    const int64_t file = create_exclusively(identity);
    const int64_t result = file < 0 ? file : map_header(file, identity->origin, &header);
    if (file >= 0)
        SYSTEM_CALL(SYS_close, file);
    if (result < 0 || !header) {
        stop(result);
        return;
    }
    *header = (struct trace_header){
        .magic = TRACE_MAGIC,
        .version = TRACE_VERSION,
        .header_size = (uint32_t)memory_page_size,
        .run_id = trace_run.id,
        .start_time = (uint64_t)system_clock(CLOCK_REALTIME),
        .identity = *identity,
        .pid = (uint32_t)SYSTEM_CALL(SYS_getpid),
        .file_size = memory_page_size,
    };
    header->checksum = trace_checksum(header, offsetof(struct trace_header, checksum));
    trace_header = header;
    growing = true;
}

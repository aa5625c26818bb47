#include "shim/defuse/file_times.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"
#include "shim/defuse/clock.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/run_memory.h"
#include "shim/trace/warning.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* A time that the program sets within this of the defused date was derived from the clock. */
#define NEARBY (SECOND * 3600 * 24 * 500)

enum { MOST_FILES = 1 << 17, BUCKETS = 1 << 12, NOT_SET = -1 };

/* How a call names its file. `index` is the first argument that does. */
enum form { BY_DESCRIPTOR, BY_PATH, BY_PATH_AT, BY_PATHS, BY_PATHS_AT };

enum kept { KEPT_ACCESSED, KEPT_MODIFIED };

/* While the disk has `real`, the program sees `defused`. */
struct stamp {
    int64_t real;
    int64_t defused;
};

struct file {
    uint64_t device;
    uint64_t inode;
    struct stamp accessed;
    struct stamp modified;
    int64_t changed; /* defused */
    uint32_t next;   /* in its bucket; numbers count from 1 */
    uint32_t serial; /* among the files that the run has made, or 0 */
};

struct table {
    int64_t latest; /* each change is a nanosecond later than the last, at least */
    uint32_t used;
    uint32_t made;
    uint32_t buckets[BUCKETS];
    struct file files[MOST_FILES];
};

struct name_at {
    int32_t folder;
    const char *path; /* empty for the descriptor itself */
};

/* What both kinds of `stat` report. */
struct status {
    uint64_t device;
    uint64_t inode;
    uint32_t mode;
    int64_t accessed;
    int64_t modified;
    int64_t changed;
};

static struct table *table;

/* NOT_SET for a time that is too far off to be one of the run's. */
static int64_t nanoseconds(int64_t seconds, int64_t fraction)
{
    return seconds < 0 || seconds >= INT64_MAX / SECOND ? NOT_SET : seconds * SECOND + fraction;
}

static struct status status_of(const struct stat *facts)
{
    return (struct status){facts->st_dev,
                           facts->st_ino,
                           facts->st_mode,
                           nanoseconds(facts->st_atim.tv_sec, facts->st_atim.tv_nsec),
                           nanoseconds(facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec),
                           nanoseconds(facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec)};
}

static int64_t defused_now(void)
{
    return clock_dates().defused + clock_elapsed();
}

static uint32_t files_used(void)
{
    const uint32_t used = __atomic_load_n(&table->used, __ATOMIC_ACQUIRE);
    return used < MOST_FILES ? used : MOST_FILES;
}

static uint32_t *bucket_of(const struct status *status)
{
    return &table->buckets[status->inode % BUCKETS];
}

static struct file *find(const struct status *status)
{
    for (uint32_t number = __atomic_load_n(bucket_of(status), __ATOMIC_ACQUIRE); number;) {
        struct file *const file = &table->files[number - 1];
        if (file->inode == status->inode && file->device == status->device)
            return file;
        number = file->next;
    }
    return NULL;
}

static struct file *find_or_add(const struct status *status)
{
    struct file *file = find(status);
    if (file || files_used() == MOST_FILES)
        return file;
    const uint32_t number = __atomic_add_fetch(&table->used, 1, __ATOMIC_RELAXED);
    if (number == MOST_FILES)
        trace_warn(
            "the run has changed %d files, and the times of any further ones will not repeat",
            MOST_FILES);
    if (number > MOST_FILES || !run_memory_extend(file = &table->files[number - 1], sizeof *file))
        return NULL;
    *file = (struct file){status->device, status->inode, .next = *bucket_of(status)};
    while (!__atomic_compare_exchange_n(bucket_of(status), &file->next, number, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return file;
}

/* The clock itself stays, so that where the output goes changes no reading. */
static int64_t next_time(void)
{
    const int64_t now = defused_now();
    int64_t latest = __atomic_load_n(&table->latest, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&table->latest, &latest, latest < now ? now : latest + 1,
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return latest < now ? now : latest + 1;
}

static bool is_on_disk(uint32_t mode)
{
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode);
}

static bool look_up(struct name_at name, int32_t flags, struct status *status)
{
    struct stat facts = {0};
    const int64_t result = *name.path
                               ? SYSTEM_CALL(SYS_newfstatat, name.folder, name.path, &facts, flags)
                               : SYSTEM_CALL(SYS_fstat, name.folder, &facts);
    *status = status_of(&facts);
    return result == 0;
}

static void note_change(const struct status *status)
{
    struct file *const file = is_on_disk(status->mode) ? find_or_add(status) : NULL;
    if (file) {
        file->changed = next_time();
        file->modified = (struct stamp){status->modified, file->changed};
    }
}

static void note_change_of(struct name_at name)
{
    struct status status;
    if (look_up(name, AT_SYMLINK_NOFOLLOW, &status))
        note_change(&status);
}

/* The file system may have given it the inode of one that is gone. */
static void note_making_of(struct name_at name)
{
    struct status status;
    if (!look_up(name, AT_SYMLINK_NOFOLLOW, &status))
        return;
    note_change(&status);
    struct file *const file = find(&status);
    if (file)
        file->serial = __atomic_add_fetch(&table->made, 1, __ATOMIC_RELAXED);
}

uint32_t file_times_serial(uint64_t device, uint64_t inode)
{
    const struct file *const file =
        table ? find(&(struct status){.device = device, .inode = inode}) : NULL;
    return file ? file->serial : 0;
}

static void note_change_of_folder(struct name_at name)
{
    char buffer[PATH_MAX + 1];
    struct text path = text_in(buffer, sizeof buffer);
    size_t length = strlen(name.path);
    while (length && name.path[length - 1] == '/')
        length--;
    while (length && name.path[length - 1] != '/')
        length--;
    text_format(&path, "%.*s.", (int)length, name.path);
    note_change_of((struct name_at){name.folder, buffer});
}

/* The kernel has read the path, or is about to refuse it. */
static struct name_at name_in(const struct syscall_request *request, size_t index)
{
    const uint64_t *const argument = &request->arguments[index];
    const enum form form = request->rule->form;
    if (form == BY_PATH || form == BY_PATHS)
        return (struct name_at){AT_FDCWD, (const char *)argument[0]};
    return (struct name_at){(int32_t)argument[0],
                            form == BY_DESCRIPTOR || !argument[1] ? "" : (const char *)argument[1]};
}

static void after_write(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    if (request->result > 0)
        note_change_of(name_in(request, request->rule->index));
}

static void after_resize(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct status status;
    if ((int32_t)request->result == 0 && look_up(name_in(request, 0), 0, &status))
        note_change(&status);
}

/* The call does not say whether it made the file, so that is asked first. */
static void before_open(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t flags = request->arguments[request->rule->index];
    const struct name_at name = name_in(request, 0);
    request->kept[0] = flags & O_CREAT &&
                       (flags & O_EXCL || SYSTEM_CALL(SYS_faccessat, name.folder, name.path, F_OK));
}

static void after_open(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t flags = request->arguments[request->rule->index];
    if ((int32_t)request->result < 0)
        return;
    if (request->kept[0])
        note_change_of_folder(name_in(request, 0));
    else if (flags & O_CREAT &&
             span_glob_matches(span_of("*/s-*-*.lock"), name_in(request, 0).path))
        trace_warn(
            "incremental rustc names its session by the defused clock, and an earlier run has "
            "left one of that name, so it may fail; remove its incremental folder before "
            "each run, as with --prepare 'rm -rf target/debug/incremental'");
    if (request->kept[0] || (flags & O_TMPFILE) == O_TMPFILE)
        note_making_of((struct name_at){(int32_t)request->result, ""});
    else if (flags & O_TRUNC)
        note_change_of((struct name_at){(int32_t)request->result, ""});
}

static void after_change_of_entries(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const enum form form = request->rule->form;
    if ((int32_t)request->result != 0)
        return;
    note_change_of_folder(name_in(request, request->rule->index));
    if (form == BY_PATHS || form == BY_PATHS_AT)
        note_change_of_folder(name_in(request, form == BY_PATHS ? 1 : 2));
}

static void after_making(struct thread *thread, struct syscall_request *request)
{
    after_change_of_entries(thread, request);
    if ((int32_t)request->result == 0)
        note_making_of(name_in(request, request->rule->index));
}

/* For the disk: a time that stands among the real ones as this does among the defused ones. */
static int64_t real_time_for(int64_t defused)
{
    const struct clock_dates start = clock_dates();
    struct stamp nearest = {start.real, start.defused};
    for (const struct file *file = table->files; file < table->files + files_used(); file++)
        if (file->modified.defused <= defused && file->modified.defused > nearest.defused)
            nearest = file->modified;
    if (nearest.defused == defused)
        return nearest.real;
    const int64_t real_now = system_clock(CLOCK_REALTIME);
    const int64_t real = nearest.real + defused - nearest.defused;
    return defused > defused_now() ? real_now + defused - defused_now()
           : real < real_now       ? real
                                   : real_now;
}

/* `index` is the argument for the two times. They are kept as asked for; 0 stands for now. */
static void before_setting(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    struct timespec *const times = syscall_scratch(thread, 2 * sizeof *times);
    request->kept[KEPT_ACCESSED] = request->kept[KEPT_MODIFIED] = 0;
    if (!times || !system_is_readable(*argument, 2 * sizeof *times))
        return;
    memcpy(times, (const void *)*argument, 2 * sizeof *times);
    *argument = (uintptr_t)times;
    for (size_t i = KEPT_ACCESSED; i <= KEPT_MODIFIED; i++) {
        const bool valid = times[i].tv_nsec >= 0 && times[i].tv_nsec < SECOND;
        const int64_t time = valid ? nanoseconds(times[i].tv_sec, times[i].tv_nsec) : NOT_SET;
        const bool nearby = time > clock_dates().defused - NEARBY && time < defused_now() + NEARBY;
        if (times[i].tv_nsec != UTIME_NOW)
            request->kept[i] = (uint64_t)(time ? time : NOT_SET);
        if (nearby)
            times[i] = clock_timespec(real_time_for(time));
    }
}

static void after_setting(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct status status;
    const int32_t flags = request->rule->form == BY_PATH_AT ? (int32_t)request->arguments[3] : 0;
    if ((int32_t)request->result != 0 || !look_up(name_in(request, 0), flags, &status))
        return;
    struct file *const file = find_or_add(&status);
    if (!file)
        return;
    file->changed = next_time();
    struct stamp *const stamps[] = {&file->accessed, &file->modified};
    const int64_t real[] = {status.accessed, status.modified};
    for (size_t i = KEPT_ACCESSED; i <= KEPT_MODIFIED; i++) {
        const int64_t asked = (int64_t)request->kept[i];
        if (asked != NOT_SET)
            *stamps[i] = (struct stamp){real[i], asked ? asked : file->changed};
    }
}

static bool is_of_the_run(int64_t real)
{
    return real >= clock_dates().real && real <= system_clock(CLOCK_REALTIME);
}

/* Other programs change folders such as /tmp at any moment. So that change takes no nanosecond of
 * its own, which would move the times of all later ones. */
static int64_t time_for_unseen_change(const struct file *known, uint32_t mode)
{
    if (!S_ISDIR(mode))
        return next_time();
    const int64_t latest = __atomic_load_n(&table->latest, __ATOMIC_RELAXED);
    const int64_t now = defused_now() > latest ? defused_now() : latest;
    return known && known->changed >= now ? known->changed + 1 : now;
}

/* A change that no call showed, as by a process outside the run or through a mapping, is dated when
 * it is first seen. A file that is new to the table stays older than those changed after it. */
static struct file *note_unseen_change(struct file *known, const struct status *status)
{
    int64_t time = time_for_unseen_change(known, status->mode);
    for (const struct file *file = table->files; !known && file < table->files + files_used();
         file++)
        if (file->modified.real > status->modified && file->modified.defused <= time &&
            file->modified.defused == file->changed)
            time = file->modified.defused - 1;
    struct file *const file = find_or_add(status);
    if (file) {
        file->changed = time;
        file->modified = (struct stamp){status->modified, time};
    }
    return file;
}

/* Replaces the times. Pipes, devices and the files of /proc date from the run's start. */
static void defuse(struct status *status, bool empty)
{
    const struct clock_dates start = clock_dates();
    struct file *file = find(status);
    const bool stored = is_on_disk(status->mode) && (!empty || major(status->device) || file);
    if (stored && (!file || file->modified.real != status->modified) &&
        is_of_the_run(status->modified) && !(file = note_unseen_change(file, status))) {
        status->modified += start.defused - start.real;
        return;
    }
    if (file && file->modified.real == status->modified)
        status->modified = file->modified.defused;
    else if (is_of_the_run(status->modified))
        status->modified = start.defused;
    if (file && file->accessed.real == status->accessed)
        status->accessed = file->accessed.defused;
    else if (!file && settings.defuse & DEFUSE_ENVIRONMENT)
        status->accessed = status->modified; /* or a run that is first to read it would differ */
    else if (file ? status->accessed >= start.real - SECOND : is_of_the_run(status->accessed))
        status->accessed = file ? file->changed : start.defused;
    if (file || status->changed >= start.real)
        status->changed = file ? file->changed : start.defused;
    /* No file may lie beyond the next reading, which is a microsecond on. */
    if (file)
        clock_advance_to(file->changed - start.defused - MICROSECOND);
}

static void store_timespec(struct timespec *place, int64_t time)
{
    if (time != NOT_SET)
        *place = clock_timespec(time);
}

static void after_stat(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct stat *const facts = (struct stat *)request->arguments[request->rule->index];
    if ((int32_t)request->result != 0)
        return;
    struct status status = status_of(facts);
    /* One function of libc's may call another. */
    if (status.changed >= clock_dates().defused)
        return;
    defuse(&status, facts->st_size == 0);
    store_timespec(&facts->st_atim, status.accessed);
    store_timespec(&facts->st_mtim, status.modified);
    store_timespec(&facts->st_ctim, status.changed);
}

static int64_t load_timestamp(struct statx_timestamp time)
{
    return nanoseconds(time.tv_sec, time.tv_nsec);
}

static void store_timestamp(struct statx_timestamp *place, int64_t time)
{
    if (time != NOT_SET)
        *place =
            (struct statx_timestamp){.tv_sec = time / SECOND, .tv_nsec = (uint32_t)(time % SECOND)};
}

static void after_statx(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct statx *const facts = (struct statx *)request->arguments[4];
    if ((int32_t)request->result != 0)
        return;
    struct status status = {device_of_statx(facts),
                            facts->stx_ino,
                            facts->stx_mode,
                            load_timestamp(facts->stx_atime),
                            load_timestamp(facts->stx_mtime),
                            load_timestamp(facts->stx_ctime)};
    defuse(&status, facts->stx_size == 0);
    store_timestamp(&facts->stx_atime, status.accessed);
    store_timestamp(&facts->stx_mtime, status.modified);
    store_timestamp(&facts->stx_ctime, status.changed);
    if (find(&status) && load_timestamp(facts->stx_btime) >= clock_dates().real - SECOND)
        store_timestamp(&facts->stx_btime, clock_dates().defused);
}

#define AFTER(number, symbol, handler, index, form)                                                \
    {                                                                                              \
        number, symbol, NULL, handler, index, form, false                                          \
    }
#define OLDER OLDER_SYSTEM_CALL

static const struct syscall_rule rules[] = {
    AFTER(SYS_newfstatat, "fstatat64", after_stat, 2, 0),
    AFTER(SYS_fstat, "fstat64", after_stat, 1, 0),
    AFTER(OLDER(SYS_stat), NULL, after_stat, 1, 0),
    AFTER(OLDER(SYS_lstat), NULL, after_stat, 1, 0),
    AFTER(SYS_statx, "statx", after_statx, 0, 0),
    AFTER(SYS_write, "write", after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_writev, "writev", after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_pwrite64, "pwrite64", after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_pwritev, NULL, after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_pwritev2, NULL, after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_sendfile, NULL, after_write, 0, BY_DESCRIPTOR),
    AFTER(SYS_splice, NULL, after_write, 2, BY_DESCRIPTOR),
    AFTER(SYS_copy_file_range, NULL, after_write, 2, BY_DESCRIPTOR),
    AFTER(SYS_ftruncate, NULL, after_resize, 0, BY_DESCRIPTOR),
    AFTER(SYS_fallocate, NULL, after_resize, 0, BY_DESCRIPTOR),
    AFTER(SYS_truncate, NULL, after_resize, 0, BY_PATH),
    {SYS_openat, "openat64", before_open, after_open, 2, BY_PATH_AT, false},
    {OLDER(SYS_open), "open64", before_open, after_open, 1, BY_PATH, false},
    AFTER(SYS_mkdirat, NULL, after_making, 0, BY_PATH_AT),
    AFTER(OLDER(SYS_mkdir), NULL, after_making, 0, BY_PATH),
    AFTER(SYS_symlinkat, NULL, after_making, 1, BY_PATH_AT),
    AFTER(OLDER(SYS_symlink), NULL, after_making, 1, BY_PATH),
    AFTER(SYS_linkat, NULL, after_change_of_entries, 2, BY_PATH_AT),
    AFTER(OLDER(SYS_link), NULL, after_change_of_entries, 1, BY_PATH),
    AFTER(SYS_unlinkat, NULL, after_change_of_entries, 0, BY_PATH_AT),
    AFTER(OLDER(SYS_unlink), NULL, after_change_of_entries, 0, BY_PATH),
    AFTER(OLDER(SYS_rmdir), NULL, after_change_of_entries, 0, BY_PATH),
    AFTER(SYS_renameat, NULL, after_change_of_entries, 0, BY_PATHS_AT),
    AFTER(SYS_renameat2, NULL, after_change_of_entries, 0, BY_PATHS_AT),
    AFTER(OLDER(SYS_rename), NULL, after_change_of_entries, 0, BY_PATHS),
    {SYS_utimensat, "utimensat", before_setting, after_setting, 2, BY_PATH_AT, false},
    {NO_SYSTEM_CALL, "futimens", before_setting, after_setting, 1, BY_DESCRIPTOR, false},
    {0},
};

void file_times_start(void)
{
    if (settings.defuse & DEFUSE_CLOCK &&
        (table = run_memory_map_or_own("files", sizeof *table, offsetof(struct table, files[1]))))
        syscall_rules_add(rules);
}

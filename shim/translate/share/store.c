#include "shim/translate/share/store.h"

#include "shim/common/listing.h"
#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/translate/share/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
    FOLDER_MOST_BYTES = 512 << 20,
    FILE_MOST_BYTES = FOLDER_MOST_BYTES / 2,
    LEFT_FOR_TRACES = 256 << 20,
    FILE_OVERHEAD = 4096, /* bounds the number of empty files too */
    NEW_FILE = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
    OWNER_ONLY = S_IRUSR | S_IWUSR,
};

struct name {
    char text[NAME_MAX + 1];
};

static struct name name_of(uint64_t key)
{
    struct name name;
    struct text text = text_in(name.text, sizeof name.text);
    text_format(&text, "%016lx", key);
    return name;
}

static bool is_private(int64_t file, struct stat *status)
{
    return SYSTEM_CALL(SYS_fstat, file, status) == 0 &&
           status->st_uid == (uid_t)SYSTEM_CALL(SYS_geteuid) &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static bool open_folder(struct folder_listing *folder, const char *path)
{
    struct stat status = {0};
    listing_open(folder, path);
    if (folder->descriptor >= 0 && is_private(folder->descriptor, &status))
        return true;
    listing_close(folder);
    return false;
}

/* An empty file stands for a key that has been asked for. */
static enum store_result load_from(int64_t folder, uint64_t key)
{
    const struct name name = name_of(key);
    struct stat status = {0};
    int64_t file =
        SYSTEM_CALL(SYS_openat, folder, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    enum store_result result = STORE_UNUSABLE;
    if (file == -ENOENT) {
        file = SYSTEM_CALL(SYS_openat, folder, name.text, NEW_FILE, OWNER_ONLY);
        result = STORE_UNKNOWN;
    } else if (file >= 0 && is_private(file, &status) && S_ISREG(status.st_mode) &&
               status.st_size <= FILE_MOST_BYTES &&
               snapshot_read(file, (size_t)status.st_size, key)) {
        result = STORE_LOADED;
    }
    if (file >= 0)
        SYSTEM_CALL(SYS_close, file);
    return result;
}

enum store_result store_load(const char *path, uint64_t key)
{
    struct folder_listing folder;
    if (!open_folder(&folder, path))
        return STORE_CLOSED;
    const enum store_result result = load_from(folder.descriptor, key);
    listing_close(&folder);
    return result;
}

/* Returns the size of all files, and names the one that was used longest ago. */
static uint64_t survey(struct folder_listing *folder, struct name *oldest)
{
    uint64_t total = 0;
    int64_t oldest_use = INT64_MAX;
    listing_rewind(folder);
    for (const char *name; (name = listing_next(folder));) {
        struct stat status = {0};
        SYSTEM_CALL(SYS_newfstatat, folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW);
        const int64_t use = status.st_atime > status.st_mtime ? status.st_atime : status.st_mtime;
        total += (uint64_t)status.st_size + FILE_OVERHEAD;
        if (use < oldest_use) {
            struct text text = text_in(oldest->text, sizeof oldest->text);
            text_append(&text, name);
            oldest_use = use;
        }
    }
    return total;
}

static bool make_room(struct folder_listing *folder, size_t size)
{
    struct name oldest;
    while (survey(folder, &oldest) + size + FILE_OVERHEAD > FOLDER_MOST_BYTES)
        if (SYSTEM_CALL(SYS_unlinkat, folder->descriptor, oldest.text, 0) < 0)
            return false;
    return true;
}

static bool disk_can_spare(int64_t folder, size_t size)
{
    struct statfs disk = {0};
    return SYSTEM_CALL(SYS_fstatfs, folder, &disk) == 0 &&
           disk.f_bavail * (uint64_t)disk.f_bsize >= size + LEFT_FOR_TRACES;
}

/* The old file goes first, since ext4 writes a file to disk when it is renamed over another. */
static void save_in(int64_t folder, uint64_t key)
{
    const struct name name = name_of(key);
    struct name draft;
    struct text text = text_in(draft.text, sizeof draft.text);
    text_format(&text, "%s.%ld", name.text, SYSTEM_CALL(SYS_getpid));
    const int64_t file = SYSTEM_CALL(SYS_openat, folder, draft.text, NEW_FILE, OWNER_ONLY);
    if (file < 0)
        return;
    const bool whole = snapshot_write(file, key);
    SYSTEM_CALL(SYS_close, file);
    if (whole)
        SYSTEM_CALL(SYS_unlinkat, folder, name.text, 0);
    if (!whole || SYSTEM_CALL(SYS_renameat, folder, draft.text, folder, name.text) < 0)
        SYSTEM_CALL(SYS_unlinkat, folder, draft.text, 0);
}

/* Writing past RLIMIT_FSIZE would raise a signal. */
void store_save(const char *path, uint64_t key)
{
    const size_t size = snapshot_size();
    struct folder_listing folder;
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    if (size > FILE_MOST_BYTES || size > limit.rlim_cur || !open_folder(&folder, path))
        return;
    if (make_room(&folder, size) && disk_can_spare(folder.descriptor, size))
        save_in(folder.descriptor, key);
    listing_close(&folder);
}

void store_delete(const char *path, uint64_t key)
{
    struct folder_listing folder;
    if (!open_folder(&folder, path))
        return;
    SYSTEM_CALL(SYS_unlinkat, folder.descriptor, name_of(key).text, 0);
    listing_close(&folder);
}

#include "tools/launch/folders.h"

#include "shim/common/text.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void report_failure(const char *path)
{
    message_warning(
        "nothing is recorded: cannot write to the folder %s: %s; choose another with -o", path,
        strerror(errno));
}

bool folder_create(const char *path)
{
    char *const partial = string_format("%s/", path);
    bool made = true;
    for (char *slash = partial; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(partial, ACCESSPERMS) == 0 || errno == EEXIST;
        *slash = '/';
    }
    made = made && access(partial, W_OK | X_OK) == 0;
    if (!made)
        report_failure(path);
    free(partial);
    return made;
}

static uint64_t highest_number(const char *parent, const char *prefix)
{
    uint64_t highest = 0;
    DIR *const folder = opendir(parent);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *const digits = string_after(entry->d_name, prefix);
        uint64_t number;
        if (digits && span_to_number_in_base(span_of(digits), 10, &number) && number < UINT32_MAX)
            highest = MAX(highest, number);
    }
    if (folder)
        closedir(folder);
    return highest;
}

char *folder_create_numbered(const char *parent, const char *prefix, int32_t digits)
{
    if (!folder_create(parent))
        return NULL;
    const char *const separator = parent[strlen(parent) - 1] == '/' ? "" : "/";
    for (uint64_t number = highest_number(parent, prefix) + 1;; number++) {
        char *const path =
            string_format("%s%s%s%0*" PRIu64, parent, separator, prefix, digits, number);
        if (mkdir(path, ACCESSPERMS) == 0)
            return path;
        const bool taken = errno == EEXIST;
        if (!taken)
            report_failure(path);
        free(path);
        if (!taken)
            return NULL;
    }
}

char *folder_create_scratch(void)
{
    const char *const parent = getenv("TMPDIR");
    char *const path = string_format("%s/detshim-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(path))
        return path;
    free(path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_remove_scratch(char *path)
{
    enum { OPEN_FOLDERS = 4 };
    if (path)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(path);
}

#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define ID FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS

static bool is_file_of_run(const char *name)
{
    return fnmatch(ID "@(-" ID ".@(trace|starting|module|map)|.@(symbols|files))", name,
                   FNM_EXTMATCH) == 0 ||
           fnmatch("." ID "-*", name, 0) == 0;
}

enum visit { VISIT_TO_FIND, VISIT_TO_DELETE };

/* Returns how many files of runs it met, or -1 if one cannot be deleted. Finding stops at the
 * first. A link to a folder is not followed. */
static int64_t visit_runs(const char *path, enum visit visit)
{
    int64_t count = 0;
    DIR *const folder = opendir(path);
    for (const struct dirent *entry; folder &&
                                     (count == 0 || (count > 0 && visit == VISIT_TO_DELETE)) &&
                                     (entry = readdir(folder));) {
        const char *const name = entry->d_name;
        char *const inner = string_format("%s/%s", path, name);
        struct stat status;
        int64_t found = is_file_of_run(name);
        if (found && visit == VISIT_TO_DELETE && unlink(inner) != 0) {
            message_error("cannot delete %s: %s", inner, strerror(errno));
            found = -1;
        } else if (!name[strspn(name, "0123456789")] && lstat(inner, &status) == 0 &&
                   S_ISDIR(status.st_mode)) {
            found = visit_runs(inner, visit);
            if (found > 0 && visit == VISIT_TO_DELETE)
                rmdir(inner);
        }
        count = found < 0 ? -1 : count + found;
        free(inner);
    }
    if (folder)
        closedir(folder);
    return count;
}

bool folder_holds_runs(const char *path)
{
    return visit_runs(path, VISIT_TO_FIND) > 0;
}

bool folder_delete_runs(const char *path)
{
    return visit_runs(path, VISIT_TO_DELETE) >= 0;
}

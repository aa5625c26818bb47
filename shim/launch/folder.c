#include "shim/launch/folder.h"

#include "shim/common/listing.h"
#include "shim/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { LONGEST_PROGRAM_NAME = 200 };

void folder_make_absolute(struct text *absolute, const char *path)
{
    char cwd[PATH_MAX] = "";
    if (path[0] != '/' && SYSTEM_CALL(SYS_getcwd, cwd, sizeof cwd) > 0)
        text_format(absolute, "%s%s", cwd, cwd[1] ? "/" : "");
    text_append(absolute, path);
    while (absolute->length > 1 && absolute->data[absolute->length - 1] == '/')
        absolute->data[--absolute->length] = '\0';
}

static int64_t make_folder(const char *path)
{
    return SYSTEM_CALL(SYS_mkdirat, AT_FDCWD, path, 0777);
}

static int64_t make_with_parents(char *path)
{
    int64_t result = make_folder(path);
    if (result == -ENOENT) {
        for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
            *slash = '\0';
            result = make_folder(path);
            *slash = '/';
            if (result < 0 && result != -EEXIST)
                return result;
        }
        result = make_folder(path);
    }
    return result == -EEXIST ? 0 : result;
}

/* The highest number that follows the stem in a name there. */
static uint64_t last_number(const char *parent, const char *stem)
{
    struct folder_listing folder;
    uint64_t highest = 0;
    listing_open(&folder, parent);
    for (const char *name; (name = listing_next(&folder));) {
        const char *const digits = string_after(name, stem);
        uint64_t number = 0;
        if (digits && span_to_number_in_base(span_of(digits), 10, &number) && number > highest &&
            number < UINT32_MAX)
            highest = number;
    }
    listing_close(&folder);
    return highest;
}

/* mkdir is atomic, so two runs at once never get the same number. */
static int64_t make_numbered(struct text *folder, const char *program)
{
    char stem[LONGEST_PROGRAM_NAME + 1];
    struct text name = text_in(stem, sizeof stem - 1);
    const char *visible = path_last_part(program);
    while (*visible == '.' && visible[1])
        visible++;
    text_append(&name, visible);
    name.capacity++;
    text_append(&name, ".");
    folder_make_absolute(folder, "detshim.out");
    int64_t result = make_with_parents(folder->data);
    if (result < 0)
        return result;
    const size_t parent_length = folder->length;
    uint64_t number = last_number(folder->data, stem);
    do {
        folder->length = parent_length;
        text_format(folder, "/%s%04lu", stem, ++number);
        result = folder->overflowed ? -ENAMETOOLONG : make_folder(folder->data);
    } while (result == -EEXIST);
    return result;
}

int64_t folder_create(struct text *folder, const char *program)
{
    const int64_t result =
        folder->length ? make_with_parents(folder->data) : make_numbered(folder, program);
    if (result < 0)
        return result;
    const int64_t opened =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, folder->data, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SYSTEM_CALL(SYS_close, opened);
    return opened < 0 ? opened : SYSTEM_CALL(SYS_faccessat, AT_FDCWD, folder->data, W_OK | X_OK);
}

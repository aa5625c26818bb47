#include "shim/common/listing.h"

#include "shim/common/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

void listing_open(struct folder_listing *folder, const char *path)
{
    *folder = (struct folder_listing){
        .descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
    };
}

const char *listing_next(struct folder_listing *folder)
{
    while (folder->descriptor >= 0) {
        if (folder->at == folder->length) {
            const int64_t got = SYSTEM_CALL(SYS_getdents64, folder->descriptor, folder->entries,
                                            sizeof folder->entries);
            if (got <= 0)
                break;
            folder->at = 0;
            folder->length = (size_t)got;
        }
        const char *const entry = folder->entries + folder->at;
        uint16_t size;
        memcpy(&size, entry + offsetof(struct dirent64, d_reclen), sizeof size);
        folder->at += size;
        const char *const name = entry + offsetof(struct dirent64, d_name);
        if (*name != '.')
            return name;
    }
    return NULL;
}

void listing_rewind(struct folder_listing *folder)
{
    folder->at = folder->length = 0;
    SYSTEM_CALL(SYS_lseek, folder->descriptor, 0, SEEK_SET);
}

void listing_close(struct folder_listing *folder)
{
    if (folder->descriptor >= 0)
        SYSTEM_CALL(SYS_close, folder->descriptor);
}

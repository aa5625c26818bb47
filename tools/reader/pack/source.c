#include "tools/reader/pack/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FILES = 16 };

static struct open_file {
    const char *path; /* NULL in a free slot */
    int32_t descriptor;
} open_files[OPEN_FILES];

int32_t source_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -ESPIPE;
    const int32_t descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? -errno : descriptor;
}

static void close_file(struct open_file *file)
{
    if (file->path && file->descriptor >= 0)
        close(file->descriptor);
    file->path = NULL;
}

static int32_t descriptor_for(const char *path)
{
    static size_t next_slot;
    for (size_t slot = 0; slot < OPEN_FILES; slot++)
        if (open_files[slot].path == path)
            return open_files[slot].descriptor;
    struct open_file *const file = &open_files[next_slot++ % OPEN_FILES];
    close_file(file);
    *file = (struct open_file){path, source_open_regular(path)};
    return file->descriptor;
}

bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size)
{
    if (offset > source->size || size > source->size - offset)
        return false;
    if (source->pack)
        return source->read_pack(source->pack, source->pack_offset + offset, bytes, size);
    const int32_t descriptor = descriptor_for(source->path);
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

void source_close_all(void)
{
    for (size_t slot = 0; slot < OPEN_FILES; slot++)
        close_file(&open_files[slot]);
}

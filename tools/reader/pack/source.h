/* The bytes of one file, on disk or inside a pack. Nothing is mapped or kept, and only a few
 * descriptors are open at a time, so a run may have any number of files of any size. */
#ifndef TOOLS_READER_PACK_SOURCE_H
#define TOOLS_READER_PACK_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct source {
    const char *path; /* for a member of a pack, just a name for messages */
    uint64_t size;
    struct pack *pack;    /* NULL for a file on disk */
    uint64_t pack_offset; /* among the pack's unpacked bytes */
    bool (*read_pack)(struct pack *pack, uint64_t offset, void *bytes, size_t size);
};

/* Opens a regular file for reading, and never blocks on anything else. Returns -errno on failure.
 */
int32_t source_open_regular(const char *path);

/* False if the range cannot be read whole. */
bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t size);

/* Must be called before any source's path is freed. */
void source_close_all(void);

#endif

#include "shim/translate/share/snapshot.h"

#include "shim/common/system.h"
#include "shim/translate/share/dormant.h"
#include "shim/translate/share/hash.h"
#include "shim/translate/share/origins.h"

#include <sys/uio.h>

static struct area *const sections[] = {
    &cache.code,          &cache.stubs, &cache.fragments,   &cache.points,    &cache.exits,
    &cache.known_targets, &origins,     &origins_constants, &dormant_modules,
};

enum { SECTION_COUNT = ARRAY_LENGTH(sections) };

/* The sections follow, in their order. The key covers the shim's build, and so the format. */
struct header {
    uint64_t key;
    uint64_t checksum;
    uint32_t sizes[SECTION_COUNT + SECTION_COUNT % 2];
};

static uint64_t checksum(uint64_t key)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        key = XXH64(sections[i]->base, sections[i]->used, key);
    return key;
}

size_t snapshot_size(void)
{
    size_t size = sizeof(struct header);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        size += sections[i]->used;
    return size;
}

/* `call` is readv or writev. */
static bool transfer_sections(int64_t call, int64_t file)
{
    struct iovec pieces[SECTION_COUNT];
    for (size_t i = 0; i < SECTION_COUNT; i++)
        pieces[i] = (struct iovec){sections[i]->base, sections[i]->used};
    return SYSTEM_CALL(call, file, pieces, SECTION_COUNT) ==
           (int64_t)(snapshot_size() - sizeof(struct header));
}

bool snapshot_write(int64_t file, uint64_t key)
{
    struct header header = {.key = key, .checksum = checksum(key)};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        header.sizes[i] = (uint32_t)sections[i]->used;
    return SYSTEM_CALL(SYS_write, file, &header, sizeof header) == sizeof header &&
           transfer_sections(SYS_writev, file);
}

bool snapshot_read(int64_t file, size_t file_size, uint64_t key)
{
    struct header header = {0};
    size_t size = sizeof header;
    if (SYSTEM_CALL(SYS_read, file, &header, sizeof header) != sizeof header || header.key != key)
        return false;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        size += header.sizes[i];
    if (size != file_size)
        return false;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        sections[i]->used = 0;
        if (!area_has_room(sections[i], header.sizes[i]))
            return false;
        sections[i]->used = header.sizes[i];
    }
    return transfer_sections(SYS_readv, file) && checksum(key) == header.checksum;
}

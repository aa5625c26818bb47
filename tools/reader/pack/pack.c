#include "tools/reader/pack/pack.h"

#include "include/detshim_trace.h"
#include "tools/base/numbers.h"
#include "tools/reader/pack/pack_columns.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { LONGEST_FIRST_FRAME = 64, LONGEST_MEMBER_LIST = 64 << 20 };

bool pack_is_compressed(const struct source *file)
{
    uint32_t magic;
    return source_read(file, 0, &magic, sizeof magic) && magic == ZSTD_MAGICNUMBER;
}

/* The size of the first frame, or 0 if it is not a pack's. */
static size_t read_header(const struct source *file, struct pack_header *header)
{
    uint8_t frame[LONGEST_FIRST_FRAME];
    const size_t available = MIN(sizeof frame, file->size);
    if (!source_read(file, 0, frame, available))
        return 0;
    const size_t size = ZSTD_findFrameCompressedSize(frame, available);
    const bool ours = !ZSTD_isError(size) &&
                      ZSTD_decompress(header, sizeof *header, frame, size) == sizeof *header &&
                      memcmp(header->magic, PACK_MAGIC, sizeof header->magic) == 0;
    return ours ? size : 0;
}

bool pack_is_ours(const struct source *file)
{
    struct pack_header header;
    return read_header(file, &header) > 0;
}

/* Stops at the first block that is not whole, and returns where that is. */
static uint64_t index_blocks(struct pack *pack, uint64_t offset)
{
    struct pack_block_header header;
    while (source_read(&pack->file, offset, &header, sizeof header)) {
        const uint64_t frame_offset =
            offset + offsetof(struct pack_block_header, compressed_size) + header.skippable_size;
        const uint64_t end = frame_offset + header.compressed_size;
        if (header.magic != ZSTD_MAGIC_SKIPPABLE_START || frame_offset < offset + sizeof header ||
            end > pack->file.size || header.compressed_size > 2 * PACK_BLOCK_SIZE ||
            header.unpacked_size == 0 || header.unpacked_size > PACK_BLOCK_SIZE ||
            header.unpacked_size > (end - offset) * PACK_MAX_EXPANSION)
            break;
        APPEND(pack->blocks, pack->block_count,
               (struct pack_block){.file_offset = frame_offset,
                                   .unpacked_offset = pack->unpacked_size,
                                   .header = header});
        pack->unpacked_size += header.unpacked_size;
        offset = end;
    }
    return offset;
}

static bool unpack_block(const struct pack *pack, const struct pack_block *block,
                         struct buffer *unpacked)
{
    const size_t size = block->header.compressed_size;
    const size_t room = pack_columns_bound(block->header.unpacked_size);
    uint8_t *const compressed = xmalloc(size);
    uint8_t *const columns = xmalloc(room);
    bool whole = source_read(&pack->file, block->file_offset, compressed, size);
    const size_t columns_size = whole ? ZSTD_decompress(columns, room, compressed, size) : 0;
    unpacked->size = 0;
    whole = whole && !ZSTD_isError(columns_size) &&
            pack_columns_join(fields_in(columns, columns_size),
                              buffer_extend(unpacked, block->header.unpacked_size),
                              block->header.unpacked_size);
    free(columns);
    free(compressed);
    return whole;
}

/* If this fails, the block is unpacked each time as before. */
static void spill(struct pack *pack, struct pack_block *block, const struct buffer *bytes)
{
    pack->spill = pack->spill ? pack->spill : tmpfile();
    block->spilled = pack->spill && pwrite(fileno(pack->spill), bytes->data, bytes->size,
                                           (off_t)block->unpacked_offset) == (ssize_t)bytes->size;
}

static const uint8_t *bytes_of_block(struct pack *pack, struct pack_block *block)
{
    if (block->damaged)
        return NULL;
    size_t slot = 0;
    while (slot < PACK_CACHED_BLOCKS - 1 && pack->cache[slot].block != block)
        slot++;
    struct cached_block cached = pack->cache[slot];
    if (cached.block != block) {
        block->damaged = !unpack_block(pack, block, &cached.bytes);
        if (!block->damaged && ++block->times_unpacked == PACK_UNPACKS_BEFORE_SPILL)
            spill(pack, block, &cached.bytes);
    }
    cached.block = block;
    for (; slot > 0; slot--)
        pack->cache[slot] = pack->cache[slot - 1];
    pack->cache[0] = cached;
    return block->damaged ? NULL : cached.bytes.data;
}

static int compare_offset_with_block(const void *wanted, const void *candidate)
{
    const uint64_t offset = *(const uint64_t *)wanted;
    const struct pack_block *const block = candidate;
    return offset < block->unpacked_offset
               ? -1
               : offset - block->unpacked_offset >= block->header.unpacked_size;
}

static bool pack_read(struct pack *pack, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const uint64_t at = offset + done;
        if (at >= pack->unpacked_size)
            return false;
        struct pack_block *const block =
            bsearch(&at, pack->blocks, pack->block_count, sizeof *block, compare_offset_with_block);
        const size_t skipped = at - block->unpacked_offset;
        const size_t part = MIN(size - done, block->header.unpacked_size - skipped);
        const uint8_t *const unpacked = block->spilled ? NULL : bytes_of_block(pack, block);
        if (unpacked)
            memcpy((uint8_t *)bytes + done, unpacked + skipped, part);
        else if (!block->spilled || pread(fileno(pack->spill), (uint8_t *)bytes + done, part,
                                          (off_t)at) != (ssize_t)part)
            return false;
        done += part;
    }
    return true;
}

static bool take_members(struct pack *pack, struct fields list, uint64_t offset)
{
    while (fields_left(&list) > 0 && !list.failed) {
        struct pack_member member = {.kind = fields_number(&list)};
        const struct span name = fields_text(&list);
        const uint64_t size = fields_number(&list);
        member.name = pool_keep(&pack->pool, xstrndup(name.data, name.length));
        member.source = (struct source){
            .path = pool_keep(&pack->pool, string_format("%s(%s)", pack->file.path, member.name)),
            .size = MIN(size, pack->unpacked_size - offset),
            .pack = pack,
            .read_pack = pack_read,
            .pack_offset = offset};
        offset += member.source.size;
        APPEND(pack->members, pack->member_count, member);
        list.failed |= name.length == 0;
    }
    return !list.failed;
}

static bool list_members(struct pack *pack)
{
    uint8_t start[TRACE_MAX_NUMBER_SIZE];
    if (!pack_read(pack, 0, start, sizeof start))
        return false;
    struct fields fields = fields_in(start, sizeof start);
    const uint64_t size =
        fields_number_up_to(&fields, MIN(LONGEST_MEMBER_LIST, pack->unpacked_size));
    const uint64_t offset = (uint64_t)(fields.at - start);
    uint8_t *const list = xmalloc(size);
    const bool listed = !fields.failed && pack_read(pack, offset, list, size) &&
                        take_members(pack, fields_in(list, size), offset + size);
    free(list);
    return listed;
}

struct pack *pack_open(struct source file, char **problem)
{
    struct pack_header header;
    const size_t header_size = read_header(&file, &header);
    if (header_size == 0 || header.version > PACK_VERSION) {
        *problem = header_size == 0 ? xstrdup("is a zstd file, but not one made by `detshim pack`")
                                    : string_format("has pack format version %" PRIu32
                                                    ", and this detshim reads "
                                                    "up to version %d; use a newer detshim",
                                                    header.version, PACK_VERSION);
        return NULL;
    }
    struct pack *const pack = xcalloc(1, sizeof *pack);
    pack->file = file;
    const uint64_t end = index_blocks(pack, header_size);
    if (list_members(pack))
        return pack;
    const bool first_is_damaged = pack->block_count > 0 && pack->blocks[0].damaged;
    *problem = string_format("is damaged or cut short in the block at byte %s",
                             number_grouped(first_is_damaged ? header_size : end).text);
    pack_close(pack);
    return NULL;
}

void pack_close(struct pack *pack)
{
    for (size_t slot = 0; slot < PACK_CACHED_BLOCKS; slot++)
        free(pack->cache[slot].bytes.data);
    if (pack->spill)
        fclose(pack->spill);
    pool_free(&pack->pool);
    free(pack->members);
    free(pack->blocks);
    free(pack);
}

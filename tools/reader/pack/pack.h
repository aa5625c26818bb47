/* A pack: the files of some runs, one after another, compressed in blocks that can be unpacked in
 * any order. It is a valid zstd file. docs/trace-format.md gives the layout. */
#ifndef TOOLS_READER_PACK_PACK_H
#define TOOLS_READER_PACK_PACK_H

#include "tools/base/fields.h"
#include "tools/base/pool.h"
#include "tools/reader/pack/source.h"

#include <stdio.h>

#define PACK_MAGIC "DETPACK"

enum pack_limits {
    PACK_VERSION = 1,
    PACK_BLOCK_SIZE = 8 << 20, /* at most, unpacked */
    /* A block unpacks to at most this many times its size, so a small file means little work. */
    PACK_MAX_EXPANSION = 1000,
    PACK_CACHED_BLOCKS = 2,
    /* More often than the passes that a command makes over a run. */
    PACK_UNPACKS_BEFORE_SPILL = 5,
};

/* The contents of the first zstd frame. */
struct pack_header {
    char magic[8];
    uint32_t version;
};

/* A skippable zstd frame before each block's own frame. Padding follows it. */
struct pack_block_header {
    uint32_t magic;          /* ZSTD_MAGIC_SKIPPABLE_START */
    uint32_t skippable_size; /* of the two fields below and the padding */
    uint32_t compressed_size;
    uint32_t unpacked_size;
};

/* The unpacked bytes start with a text that lists each member's kind, name and size. */
enum pack_member_kind {
    PACK_TRACE = 0,
    PACK_SYMBOLS = 1,
    PACK_UNREADABLE = 2, /* empty; the name says which file could not be packed, and why */
    PACK_NOTICE = 3,     /* empty, as its file is */
    PACK_NAMED_FILE = 4, /* empty; the name is a line of RUN.files */
};

struct pack_member {
    uint64_t kind;
    const char *name;
    struct source source;
};

struct pack_block {
    uint64_t file_offset; /* of its zstd frame */
    uint64_t unpacked_offset;
    struct pack_block_header header;
    bool damaged;
    uint32_t times_unpacked;
    bool spilled;
};

struct pack {
    struct source file;
    struct pack_member *members;
    size_t member_count;
    struct pack_block *blocks;
    size_t block_count;
    uint64_t unpacked_size;
    struct cached_block {
        const struct pack_block *block;
        struct buffer bytes;
    } cache[PACK_CACHED_BLOCKS]; /* from the last used */
    /* Several runs that are read side by side would evict each other's blocks at every step. So a
     * block that is unpacked often is spilled to this temporary file, at its unpacked offset. */
    FILE *spill;
    struct pool pool;
};

/* Whether the file starts as any zstd file does, and whether as a pack does. */
bool pack_is_compressed(const struct source *file);
bool pack_is_ours(const struct source *file);

/* NULL, with the reason in `problem` (free it), if the members cannot be listed. Where the pack is
 * cut, so are its members. */
struct pack *pack_open(struct source file, char **problem);
void pack_close(struct pack *pack);

#endif

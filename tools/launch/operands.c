#include "tools/launch/operands.h"

#include "tools/base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Of a larger file, only this much and the size go into the digest. */
enum { MOST_DIGESTED = 16 << 20 };

/* The files of /proc claim to be empty, and their contents change by themselves. */
static void add_if_file(struct operands *operands, const char *path)
{
    struct operand operand = {.path = path};
    if (stat(path, &operand.before) == 0 && S_ISREG(operand.before.st_mode) &&
        operand.before.st_size > 0 && !strchr(path, '\n'))
        APPEND(operands->items, operands->count, operand);
}

struct operands operands_find(const char *program, char *const *arguments)
{
    struct operands operands = {0};
    add_if_file(&operands, program);
    for (; *arguments; arguments++) {
        const char *const equals = **arguments == '-' ? strchr(*arguments, '=') : NULL;
        add_if_file(&operands, equals ? equals + 1 : *arguments);
    }
    return operands;
}

static bool is_unchanged(const struct operand *operand)
{
    const struct stat *const before = &operand->before;
    struct stat now;
    return stat(operand->path, &now) == 0 && now.st_ino == before->st_ino &&
           now.st_size == before->st_size && now.st_ctim.tv_sec == before->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == before->st_ctim.tv_nsec;
}

/* The next run must not see a new access time, but only the file's owner may ask for that. */
static bool take_digest(struct operand *operand)
{
    const int32_t descriptor =
        open(operand->path, O_RDONLY | (operand->before.st_uid == geteuid() ? O_NOATIME : 0));
    if (descriptor < 0)
        return false;
    uint8_t piece[1 << 16];
    uLong checksum = 0;
    for (ssize_t done = 0, size;
         done < MOST_DIGESTED && (size = read(descriptor, piece, sizeof piece)) > 0; done += size)
        checksum = crc32(checksum, piece, (uInt)size);
    close(descriptor);
    operand->digest = (uint64_t)operand->before.st_size << 32 | checksum;
    return true;
}

void operands_keep_inputs(struct operands *operands)
{
    size_t kept = 0;
    for (size_t index = 0; index < operands->count; index++)
        if (is_unchanged(&operands->items[index]) && take_digest(&operands->items[index]))
            operands->items[kept++] = operands->items[index];
    operands->count = kept;
}

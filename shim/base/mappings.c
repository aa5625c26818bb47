#include "shim/base/mappings.h"

#include "shim/common/system.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

enum field { RANGE_START, RANGE_END, PERMISSIONS, OFFSET, DEVICE, INODE, FIELD_COUNT };

static bool parse_line(struct span line, struct mapping *mapping)
{
    struct span fields[FIELD_COUNT];
    mapping->line = (struct span){line.data, line.length + 1};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!span_next_item(&line, i == RANGE_START ? "-" : " ", &fields[i]))
            return false;
    const char *const permissions = fields[PERMISSIONS].data;
    mapping->protection = (permissions[0] == 'r' ? PROT_READ : 0) |
                          (permissions[1] == 'w' ? PROT_WRITE : 0) |
                          (permissions[2] == 'x' ? PROT_EXEC : 0);
    mapping->shared = permissions[3] == 's';
    if (mapping->shared) {
        span_to_number_in_base(fields[OFFSET], 16, &mapping->offset);
        span_to_number_in_base(fields[INODE], 10, &mapping->inode);
        mapping->device = 0;
        for (size_t i = 0; i < fields[DEVICE].length; i++)
            mapping->device = mapping->device << 7 | (uint8_t)fields[DEVICE].data[i];
    }
    mapping->path = span_trim(line);
    return span_to_number_in_base(fields[RANGE_START], 16, &mapping->start) &&
           span_to_number_in_base(fields[RANGE_END], 16, &mapping->end);
}

bool mappings_visit(void (*visit)(const struct mapping *mapping, void *argument), void *argument)
{
    /* /proc/self has no mappings once the first thread has ended. */
    const int64_t file =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char buffer[2 * PATH_MAX];
    size_t filled = 0;
    int64_t got = 0;
    while ((got = SYSTEM_CALL(SYS_read, file, buffer + filled, sizeof buffer - filled)) > 0) {
        const char *const end = buffer + filled + got;
        const char *line = buffer;
        for (const char *newline = NULL; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            struct mapping mapping;
            if (parse_line((struct span){line, (size_t)(newline - line)}, &mapping))
                visit(&mapping, argument);
        }
        filled = (size_t)(end - line);
        memmove(buffer, line, filled);
    }
    SYSTEM_CALL(SYS_close, file);
    return got == 0;
}

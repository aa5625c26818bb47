#include "shim/defuse/memory_use.h"

#include "shim/common/settings.h"
#include "shim/syscalls/rules.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

enum { LONGEST_CONTENTS = 8192, LONGEST_LABEL = 64 };

static const char *const files[] = {
    "/proc/meminfo",
    "/sys/devices/system/node/node*/meminfo",
    "/sys/fs/cgroup*/memory.stat",
    "/sys/fs/cgroup*/memory.current",
    "/sys/fs/cgroup*/memory.usage_in_bytes",
    NULL,
};
static const char *const constant_labels[] = {"*Total:", "*[Ll]imit*", "*Huge[Pp]ages[_i]*", NULL};
static const char *const halved_labels[] = {"*Free:", "*Available:", "*Used:", NULL};

static bool matches_any(const char *const *globs, const char *text)
{
    while (*globs && !span_glob_matches(span_of(*globs), text))
        globs++;
    return *globs;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* A line is a label, a figure and a unit, of which only the figure is sure to be there. A size
 * comes before its free part, and is kept in `size`. */
static void rewrite_line(struct span line, uint64_t *size, struct text *copy)
{
    size_t end = line.length;
    while (end && !is_digit(line.data[end - 1]))
        end--;
    size_t start = end;
    while (start && is_digit(line.data[start - 1]))
        start--;
    char label[LONGEST_LABEL];
    struct text text = text_in(label, sizeof label);
    const struct span name = span_trim((struct span){line.data, start});
    text_format(&text, "%.*s", (int)name.length, name.data);
    uint64_t figure = 0;
    if (matches_any(constant_labels, label)) {
        span_to_number((struct span){line.data + start, end - start}, &figure);
        *size = figure;
    } else if (matches_any(halved_labels, label)) {
        figure = *size / 2;
    }
    text_format(copy, "%s%s%lu%.*s\n", label, *label ? " " : "", figure, (int)(line.length - end),
                line.data + end);
}

/* The descriptor gets a rewritten copy of the file, or stays as it is if none can be made. */
static void after_open(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const char *const path = (const char *)request->arguments[request->rule->index];
    const uint64_t flags = request->arguments[request->rule->index + 1];
    if (request->result < 0 || flags & (O_ACCMODE | O_PATH) || !matches_any(files, path))
        return;
    char real[LONGEST_CONTENTS];
    char buffer[LONGEST_CONTENTS];
    struct text copy = text_in(buffer, sizeof buffer);
    struct rlimit limit = {0};
    uint64_t size = 0;
    if (system_read_file(path, real, sizeof real) <= 0)
        return;
    struct span lines = span_of(real);
    for (struct span line; span_next_item(&lines, "\n", &line);)
        rewrite_line(line, &size, &copy);
    /* Writing past a limit on file size would raise a signal. */
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    const int64_t file = SYSTEM_CALL(SYS_memfd_create, "memory", MFD_CLOEXEC);
    if (limit.rlim_cur >= copy.length &&
        SYSTEM_CALL(SYS_pwrite64, file, buffer, copy.length, 0) == (int64_t)copy.length)
        SYSTEM_CALL(SYS_dup3, file, request->result, flags & O_CLOEXEC);
    SYSTEM_CALL(SYS_close, file);
}

static void after_sysinfo(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct sysinfo *const info = (struct sysinfo *)request->arguments[0];
    if (request->result != 0)
        return;
    info->freeram = info->totalram / 2;
    info->freeswap = info->totalswap / 2;
    info->sharedram = info->bufferram = 0;
}

void memory_use_start(void)
{
    static const struct syscall_rule rules[] = {
        {OLDER_SYSTEM_CALL(SYS_open), .after = after_open},
        {SYS_openat, .after = after_open, .index = 1},
        {SYS_sysinfo, .after = after_sysinfo},
        {0},
    };
    if (settings.defuse & DEFUSE_CPU)
        syscall_rules_add(rules);
}

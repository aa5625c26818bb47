#include "shim/defuse/cpu_count.h"

#include "shim/common/settings.h"
#include "shim/defuse/cpu_model.h"
#include "shim/syscalls/rules.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define IDLE " 0 0 0 0 0 0 0 0 0 0\n"

enum { FACCESSAT2 = 439 }; /* older headers lack it */
enum { EVERY_CPU = (1 << CPU_MODEL_COUNT) - 1, LONGEST_CONTENTS = 2048 };

/* A name is a glob. A file without contents is made up when it is opened. */
static const struct file {
    const char *name;
    const char *contents;
} files[] = {
    {"/proc/cpuinfo", NULL},
    {"/proc/stat", "cpu " IDLE "cpu0" IDLE "cpu1" IDLE "intr 0\nctxt 0\nbtime 1\nprocesses 1\n"
                   "procs_running 1\nprocs_blocked 0\n"},
    {CPU_FOLDER "/online", "0-1\n"},
    {CPU_FOLDER "/possible", "0-1\n"},
    {CPU_FOLDER "/present", "0-1\n"},
    {CPU_FOLDER "/kernel_max", "63\n"},
    {"/sys/fs/cgroup*/cpu.max", "max 100000\n"},
    {"/sys/fs/cgroup*/cpu.cfs_quota_us", "-1\n"},
};

static void answer(struct syscall_request *request, int64_t result)
{
    request->result = result;
    request->answered = true;
}

static void answer_with_file(struct syscall_request *request, const struct file *file,
                             uint64_t flags)
{
    char buffer[LONGEST_CONTENTS];
    struct text contents = text_in(buffer, sizeof buffer);
    struct rlimit limit = {0};
    if (file->contents)
        text_append(&contents, file->contents);
    else
        cpu_model_describe(&contents);
    /* Writing past a limit on file size would raise a signal. */
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    answer(request,
           limit.rlim_cur < contents.length
               ? -ENOENT
               : SYSTEM_CALL(SYS_memfd_create, "cpu", flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
    if (request->result >= 0)
        SYSTEM_CALL(SYS_pwrite64, request->result, buffer, contents.length, 0);
}

static bool could_be_listed(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        if (strcmp(path_last_part(files[i].name), path) == 0)
            return true;
    return string_after(path, "cpu");
}

/* lscpu opens the folder, and then names its files relative to it. */
static const char *whole_path(int32_t folder, const char *path, char buffer[PATH_MAX])
{
    if (folder < 0 || !could_be_listed(path))
        return path;
    struct text text = text_in(buffer, PATH_MAX);
    system_name_descriptor(folder, &text);
    text_format(&text, "/%s", path);
    return buffer;
}

/* Empty if it cannot be read. */
static const char *path_of(const struct syscall_request *request, char buffer[PATH_MAX])
{
    const uint8_t index = request->rule->index;
    const char *const path = (const char *)request->arguments[index];
    return system_is_readable((uintptr_t)path, 1)
               ? whole_path(index ? (int32_t)request->arguments[0] : AT_FDCWD, path, buffer)
               : "";
}

/* The folders of the real CPUs are hidden. */
static void before_look(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    char buffer[PATH_MAX];
    if (string_after(path_of(request, buffer), CPU_FOLDER "/cpu"))
        answer(request, -ENOENT);
}

/* So is the list of them. */
static void before_open(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t flags = request->arguments[request->rule->index + 1];
    char buffer[PATH_MAX];
    const char *const path = (flags & O_ACCMODE) == O_RDONLY ? path_of(request, buffer) : "";
    const char *const rest = string_after(path, CPU_FOLDER);
    if (rest && (string_after(rest, "/cpu") || flags & O_DIRECTORY))
        answer(request, -ENOENT);
    for (size_t i = 0; i < ARRAY_LENGTH(files) && !request->answered; i++)
        if (span_glob_matches(span_of(files[i].name), path))
            answer_with_file(request, &files[i], flags);
}

/* The kernel is asked, so that it checks the task and the buffer. It refuses one that is too small
 * for the real machine, and fills one only as far as that needs. */
static void after_get_affinity(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t mask = EVERY_CPU;
    if (request->result <= 0)
        return;
    memset((void *)request->arguments[2], 0, (size_t)request->result);
    memcpy((void *)request->arguments[2], &mask, sizeof mask);
    request->result = sizeof mask;
}

static void before_set_affinity(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uintptr_t mask = request->arguments[2];
    if ((uint32_t)request->arguments[1] && system_is_readable(mask, 1))
        answer(request, *(const uint8_t *)mask & EVERY_CPU ? 0 : -EINVAL);
}

static void after_get_cpu(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    for (size_t i = 0; request->result == 0 && i < 2; i++)
        if (request->arguments[i])
            memset((void *)request->arguments[i], 0, sizeof(uint32_t));
}

/* The kernel would write the real CPU's number to the area. */
static void before_rseq(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    answer(request, -ENOSYS);
}

void cpu_count_start(void)
{
    static const struct syscall_rule rules[] = {
        {OLDER_SYSTEM_CALL(SYS_open), .before = before_open},
        {SYS_openat, .before = before_open, .index = 1},
        {OLDER_SYSTEM_CALL(SYS_access), .before = before_look},
        {SYS_faccessat, .before = before_look, .index = 1},
        {FACCESSAT2, .before = before_look, .index = 1},
        {SYS_sched_getaffinity, .after = after_get_affinity},
        {SYS_sched_setaffinity, .before = before_set_affinity},
        {SYS_getcpu, .after = after_get_cpu},
        {SYS_rseq, .before = before_rseq},
        {0},
    };
    if (settings.defuse & DEFUSE_CPU)
        syscall_rules_add(rules);
}

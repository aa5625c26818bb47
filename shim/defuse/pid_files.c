#include "shim/defuse/pid_files.h"

#include "shim/defuse/ids.h"
#include "shim/syscalls/rules.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

enum {
    ID_DIGITS = 9,
    LONGEST_PROC_PATH = 256,
    LONGEST_CONTENTS = 8192,
    /* An entry of a folder has at least 24 bytes, and one for a defused id has 32. */
    ENTRY_OF_ID = 32,
    LONGEST_LIST = 3 * 4096,
};

typedef int32_t id_converter(int32_t id);

/* Appends `from`, with each whole number in it converted. */
static void convert_ids(struct text *text, struct span from, id_converter *convert)
{
    const char *const end = from.data + from.length;
    for (const char *at = from.data; at < end;) {
        struct span word = {at, 0};
        uint64_t id = 0;
        while (at < end && !strchr("/ \t\n", *at))
            at++, word.length++;
        if (span_to_number_in_base(word, 10, &id) && id <= INT32_MAX && *word.data != '0')
            text_format(text, "%d", convert((int32_t)id));
        else
            text_append_span(text, word);
        if (at < end)
            text_append_span(text, (struct span){at++, 1});
    }
}

static bool is_in_proc(int32_t descriptor)
{
    struct statfs file_system = {0};
    if (descriptor == AT_FDCWD)
        SYSTEM_CALL(SYS_statfs, ".", &file_system);
    else
        SYSTEM_CALL(SYS_fstatfs, descriptor, &file_system);
    return file_system.f_type == PROC_SUPER_MAGIC;
}

/* The length of the part of a path under /proc that may have ids: PID, or PID/task/TID. */
static size_t length_with_ids(const char *path)
{
    const char *slash = strchr(path, '/');
    if (slash && string_after(slash, "/task/"))
        slash = strchr(slash + strlen("/task/"), '/');
    return slash ? (size_t)(slash - path) : strlen(path);
}

/* An `index` of 1 follows the descriptor of a folder. */
static void before_path(struct thread *thread, struct syscall_request *request)
{
    uint64_t *const argument = &request->arguments[request->rule->index];
    const char *const path = (const char *)*argument;
    if (!system_is_readable(*argument, 1))
        return;
    const char *rest = string_after(path, "/proc/");
    if (!rest && *path >= '1' && *path <= '9' && length_with_ids(path) >= ID_DIGITS - 1 &&
        is_in_proc(request->rule->index ? (int32_t)request->arguments[0] : AT_FDCWD))
        rest = path;
    const size_t size = rest ? strlen(path) + 1 : 0;
    char *const real = rest ? syscall_scratch(thread, size) : NULL;
    if (!real)
        return;
    struct text text = text_in(real, size);
    text_append_span(&text, (struct span){path, (size_t)(rest - path)});
    convert_ids(&text, (struct span){rest, length_with_ids(rest)}, ids_real);
    text_append(&text, rest + length_with_ids(rest));
    /* Another rule knows libc's own paths by their address. */
    if (strcmp(real, path) != 0)
        *argument = (uintptr_t)real;
}

static void deliver(struct syscall_request *request, size_t index, const struct text *text)
{
    if (text->overflowed || text->length > request->arguments[index + 1])
        return;
    memcpy((void *)request->arguments[index], text->data, text->length);
    request->result = (int64_t)text->length;
}

static void after_readlink(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const size_t index = request->rule->index;
    const char *const path = (const char *)request->arguments[index];
    char buffer[LONGEST_PROC_PATH];
    struct text text = text_in(buffer, sizeof buffer);
    if (request->result <= 0 ||
        (strcmp(path, "/proc/self") != 0 && strcmp(path, "/proc/thread-self") != 0))
        return;
    convert_ids(&text,
                (struct span){(const char *)request->arguments[index + 1], (size_t)request->result},
                ids_defused);
    deliver(request, index + 1, &text);
}

/* The last part of the descriptor's path, if that is under /proc; otherwise it is empty. */
static const char *name_in_proc(int32_t descriptor, char path[LONGEST_PROC_PATH])
{
    char link[LONGEST_PROC_PATH];
    struct text text = text_in(link, sizeof link);
    if (!is_in_proc(descriptor))
        return "";
    text_format(&text, "/proc/thread-self/fd/%d", descriptor);
    const int64_t length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, link, path, LONGEST_PROC_PATH - 1);
    path[length > 0 ? length : 0] = '\0';
    return path_last_part(path);
}

/* The kernel is given less room, so that the longer names fit. */
static void before_listing(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    char path[LONGEST_PROC_PATH];
    const char *const name = name_in_proc((int32_t)request->arguments[0], path);
    const uint64_t room = (uint32_t)request->arguments[2] / 4 * 3;
    request->kept[0] = (!strcmp(name, "task") || !strcmp(name, "proc")) && room > ENTRY_OF_ID;
    if (request->kept[0])
        request->arguments[2] = room < LONGEST_LIST ? room : LONGEST_LIST;
}

static void after_listing(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    uint64_t copy[LONGEST_LIST / sizeof(uint64_t)];
    uint8_t *const start = (uint8_t *)request->arguments[1];
    uint8_t *end = start;
    if (!request->kept[0] || request->result <= 0)
        return;
    memcpy(copy, start, (size_t)request->result);
    for (int64_t at = 0; at < request->result;) {
        const struct dirent64 *const real = (const struct dirent64 *)((uint8_t *)copy + at);
        struct dirent64 *const entry = memcpy(end, real, real->d_reclen);
        if (*real->d_name >= '1' && *real->d_name <= '9') {
            struct text name = text_in(entry->d_name, ID_DIGITS + 1);
            convert_ids(&name, span_of(real->d_name), ids_defused);
            entry->d_reclen = ENTRY_OF_ID;
        }
        at += real->d_reclen;
        end += entry->d_reclen;
    }
    request->result = end - start;
}

/* PID (NAME) STATE PARENT GROUP SESSION, and then other numbers. */
static void convert_stat(struct text *text, struct span contents)
{
    const char *const end = contents.data + contents.length;
    const char *const name = memchr(contents.data, '(', contents.length);
    const char *name_end = end;
    while (name && *--name_end != ')' && name_end > name)
        continue;
    const char *rest = name_end;
    for (int32_t blanks = 0; rest < end && blanks < 5; rest++)
        blanks += *rest == ' ';
    if (!name) {
        text_append_span(text, contents);
        return;
    }
    convert_ids(text, (struct span){contents.data, (size_t)(name - contents.data)}, ids_defused);
    text_append_span(text, (struct span){name, (size_t)(name_end - name)});
    convert_ids(text, (struct span){name_end, (size_t)(rest - name_end)}, ids_defused);
    text_append_span(text, (struct span){rest, (size_t)(end - rest)});
}

static void convert_status(struct text *text, struct span contents)
{
    static const char *const keys[] = {"Tgid:", "Pid:", "PPid:", "TracerPid:", "NS"};
    const char *const end = contents.data + contents.length;
    for (const char *start = contents.data; start < end;) {
        const char *const newline = memchr(start, '\n', (size_t)(end - start));
        const struct span line = {start, (size_t)((newline ? newline + 1 : end) - start)};
        bool has_ids = false;
        for (size_t i = 0; newline && i < ARRAY_LENGTH(keys); i++)
            has_ids |= string_after(start, keys[i]) != NULL;
        if (has_ids)
            convert_ids(text, line, ids_defused);
        else
            text_append_span(text, line);
        start += line.length;
    }
}

/* Only a read that has the file's start, and room for the longer ids, can be changed. */
static void after_read(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const struct span contents = {(const char *)request->arguments[1], (size_t)request->result};
    char path[LONGEST_PROC_PATH];
    char buffer[LONGEST_CONTENTS];
    if (request->result <= 0 || contents.length >= request->arguments[2] ||
        contents.length >= sizeof buffer ||
        (*contents.data != 'N' && (*contents.data < '1' || *contents.data > '9')))
        return;
    const char *const name = name_in_proc((int32_t)request->arguments[0], path);
    struct text text = text_in(buffer, sizeof buffer);
    if (!strcmp(name, "stat"))
        convert_stat(&text, contents);
    else if (!strcmp(name, "status"))
        convert_status(&text, contents);
    else if (!strcmp(name, "children"))
        convert_ids(&text, contents, ids_defused);
    if (text.length)
        deliver(request, 1, &text);
}

#define PATH(number, symbol, index)                                                                \
    {                                                                                              \
        number, symbol, before_path, NULL, index, 0, false                                         \
    }

static const struct syscall_rule rules_for_paths[] = {
    PATH(SYS_openat, "openat64", 1),
    PATH(SYS_openat2, NULL, 1),
    PATH(SYS_newfstatat, "fstatat64", 1),
    PATH(SYS_statx, "statx", 1),
    PATH(SYS_statfs, NULL, 0),
    PATH(SYS_readlinkat, "readlinkat", 1),
    PATH(SYS_faccessat, "faccessat", 1),
    PATH(SYS_faccessat2, NULL, 1),
    PATH(SYS_linkat, NULL, 1),
    PATH(SYS_getxattr, NULL, 0),
    PATH(SYS_lgetxattr, NULL, 0),
    PATH(SYS_chdir, "chdir", 0),
    PATH(SYS_execve, NULL, 0),
    PATH(OLDER_SYSTEM_CALL(SYS_open), "open64", 0),
    PATH(OLDER_SYSTEM_CALL(SYS_stat), NULL, 0),
    PATH(OLDER_SYSTEM_CALL(SYS_lstat), NULL, 0),
    PATH(OLDER_SYSTEM_CALL(SYS_readlink), "readlink", 0),
    PATH(OLDER_SYSTEM_CALL(SYS_access), "access", 0),
    PATH(NO_SYSTEM_CALL, "__open64_nocancel", 0),
    {0},
};

static const struct syscall_rule rules_for_results[] = {
    {SYS_readlinkat, .after = after_readlink, .index = 1},
    {OLDER_SYSTEM_CALL(SYS_readlink), .after = after_readlink},
    {SYS_getdents64, .before = before_listing, .after = after_listing},
    {SYS_read, .after = after_read},
    {SYS_pread64, .after = after_read},
    {0},
};

void pid_files_start(bool in_results)
{
    syscall_rules_add(rules_for_paths);
    if (in_results)
        syscall_rules_add(rules_for_results);
}

#include "shim/launch/own_executable.h"

#include "shim/core/process.h"
#include "shim/stack/modules.h"
#include "shim/syscalls/rules.h"

#include <fcntl.h>
#include <string.h>

enum { OPENAT2 = 437, FACCESSAT2 = 439 }; /* older headers lack them */

static bool names_link(const char *path)
{
    const char *const rest =
        system_is_readable((uintptr_t)path, 1) ? string_after(path, "/proc/") : NULL;
    if (!rest || strcmp(path_last_part(rest), "exe") != 0)
        return false;
    uint64_t id = 0;
    struct span list = span_of(rest);
    struct span first;
    span_next_item(&list, "/", &first);
    return string_after(rest, "self/") || string_after(rest, "thread-self/") ||
           (span_to_number(first, &id) && id == (uint64_t)SYSTEM_CALL(SYS_getpid));
}

const char *own_executable_resolve(const char *path)
{
    return process.standalone && names_link(path) ? _r_debug.r_map->l_name : path;
}

/* The rule's `form` is the argument whose flags can say not to follow the link, or 0. */
static void before_following(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const struct syscall_rule *const rule = request->rule;
    uint64_t *const path = &request->arguments[rule->index];
    if (!rule->form || !(request->arguments[rule->form] & AT_SYMLINK_NOFOLLOW))
        *path = (uintptr_t)own_executable_resolve((const char *)*path);
}

/* The kernel has written the shim's path, and a program may count on zeroes after a shorter one. */
static void after_readlink(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t *const arguments = request->arguments + request->rule->index;
    const char *const file = _r_debug.r_map->l_name;
    if (request->result < 0 || !names_link((const char *)arguments[0]))
        return;
    const size_t room = (uint32_t)arguments[2];
    const size_t length = strlen(file) < room ? strlen(file) : room;
    memset((void *)arguments[1], 0, (size_t)request->result);
    memcpy((void *)arguments[1], file, length);
    request->result = (int64_t)length;
}

void own_executable_start(void)
{
    static const struct syscall_rule rules[] = {
        {OLDER_SYSTEM_CALL(SYS_readlink), .after = after_readlink},
        {SYS_readlinkat, .after = after_readlink, .index = 1},
        {OLDER_SYSTEM_CALL(SYS_open), .before = before_following},
        {OLDER_SYSTEM_CALL(SYS_stat), .before = before_following},
        {OLDER_SYSTEM_CALL(SYS_access), .before = before_following},
        {SYS_openat, .before = before_following, .index = 1},
        {OPENAT2, .before = before_following, .index = 1},
        {SYS_faccessat, .before = before_following, .index = 1},
        {FACCESSAT2, .before = before_following, .index = 1, .form = 3},
        {SYS_newfstatat, .before = before_following, .index = 1, .form = 3},
        {SYS_statx, .before = before_following, .index = 1, .form = 2},
        {0},
    };
    syscall_rules_add(rules);
}

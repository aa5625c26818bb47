#include "shim/launch/restart.h"

#include "shim/base/auxiliary.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/launch/environment.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum { COMMAND_LINE_CAPACITY = 8 << 20, MOST_INTERPRETER_ARGUMENTS = 10 };

static const uint32_t ask_personality = UINT32_MAX;
static const char own_executable[] = "/proc/self/exe";

bool aslr_is_on(void)
{
    char level[8] = "";
    const int64_t persona = SYSTEM_CALL(SYS_personality, ask_personality);
    if (persona >= 0 && persona & ADDR_NO_RANDOMIZE)
        return false;
    system_read_file("/proc/sys/kernel/randomize_va_space", level, sizeof level);
    return level[0] != '0';
}

static bool is_own_executable(const char *path)
{
    struct stat named = {0};
    struct stat own = {0};
    return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &named, 0) == 0 &&
           SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, own_executable, &own, 0) == 0 &&
           named.st_dev == own.st_dev && named.st_ino == own.st_ino;
}

static bool is_script(const char *path)
{
    char start[3] = "";
    system_read_file(path, start, sizeof start);
    return string_after(start, "#!");
}

char **restart_read_command_line(void)
{
    struct area storage;
    area_open(&storage, COMMAND_LINE_CAPACITY, PROT_READ | PROT_WRITE);
    int64_t length = 0;
    do {
        if (!area_has_room(&storage, storage.mapped + 1))
            return NULL;
        length = system_read_file("/proc/self/cmdline", (char *)storage.base, storage.mapped);
    } while (length + 1 == (int64_t)storage.mapped);
    char **const arguments = length > 0 ? memory_keep((size_t)(length + 1) * sizeof(char *)) : NULL;
    char *next = (char *)storage.base;
    for (size_t i = 0; arguments && next < (char *)storage.base + length; next += strlen(next) + 1)
        arguments[i++] = next;
    return arguments;
}

/* The path that was executed is used again where possible, since the program can see it. For a
 * script the kernel has put its interpreters in front of it, and will do so again. */
static void execute_again(char **arguments, char **environment)
{
    const char *const path = (const char *)auxiliary_value(AT_EXECFN);
    if (!auxiliary_value(AT_BASE)) {
        arguments = restart_read_command_line();
    } else if (is_own_executable(path)) {
        SYSTEM_CALL(SYS_execve, path, arguments, environment);
    } else if (is_script(path)) {
        for (size_t i = 1; i <= MOST_INTERPRETER_ARGUMENTS && arguments[i - 1] && arguments[i]; i++)
            if (strcmp(arguments[i], path) == 0)
                SYSTEM_CALL(SYS_execve, path, arguments + i, environment);
    }
    if (arguments)
        SYSTEM_CALL(SYS_execve, own_executable, arguments, environment);
}

void restart_image(char **arguments, char **environment, struct inheritance *inheritance)
{
    struct area storage = {0};
    inheritance->restarted_id = (int32_t)SYSTEM_CALL(SYS_getpid);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, inheritance->name);
    char **const extended = environment_extend(environment, inheritance, true, &storage);
    const int64_t persona = SYSTEM_CALL(SYS_personality, ask_personality);
    /* The kernel turns ASLR back on for a privileged image, and the loader ignores the preload. */
    if (!extended || auxiliary_value(AT_SECURE))
        return;
    if (persona >= 0 && settings.defuse & DEFUSE_ASLR)
        SYSTEM_CALL(SYS_personality, persona | ADDR_NO_RANDOMIZE);
    execute_again(arguments, extended);
    if (persona >= 0)
        SYSTEM_CALL(SYS_personality, persona);
}

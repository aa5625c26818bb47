#include "shim/launch/static_exec.h"

#include "shim/common/executable.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/launch/environment.h"
#include "shim/launch/own_executable.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

/* As execvp does it. An empty item would mean the working directory, and is passed over. */
static void search(const char *name, struct text *file)
{
    const char *const folders = environ ? environment_find(environ, "PATH") : NULL;
    struct span list = span_of(folders ? folders : "/bin:/usr/bin");
    for (struct span folder; span_next_item(&list, ":", &folder);) {
        *file = text_in(file->data, file->capacity);
        text_format(file, "%.*s/%s", (int)folder.length, folder.data, name);
        if (is_executable(file->data))
            return;
    }
}

static void locate(int32_t folder, const char *path, enum exec_lookup lookup, struct text *file)
{
    if (lookup == EXEC_BY_SEARCH && !strchr(path, '/')) {
        search(path, file);
        return;
    }
    if (folder != AT_FDCWD && *path != '/') {
        system_name_descriptor(folder, file);
        text_append(file, *path ? "/" : "");
    }
    text_append(file, own_executable_resolve(path));
}

/* The translator's counts can be added to a hardware count of instructions, but to no other. */
const char *static_exec_choose(struct thread *thread, int32_t folder, const char *path,
                               enum exec_lookup lookup, char *const *environment)
{
    if (!system_is_readable((uintptr_t)path, 1))
        return path;
    char buffer[PATH_MAX];
    struct text file = text_in(buffer, sizeof buffer);
    struct executable executable;
    locate(folder, path, lookup, &file);
    executable_inspect(buffer, &executable);
    const bool launched =
        executable_needs_launcher(&executable) && !file.overflowed &&
        strcmp(process.counter->unit, "instructions") == 0 &&
        is_executable(environment_shim_path()) &&
        environment_add(environment, LAUNCH_VARIABLE, buffer, &thread->exec_storage);
    return launched ? environment_shim_path() : own_executable_resolve(path);
}

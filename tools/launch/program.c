#include "tools/launch/program.h"

#include "tools/base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 or an errno. */
static int32_t check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static char *search_path(const char *name, int32_t *error)
{
    const char *folders = getenv("PATH");
    *error = ENOENT;
    for (folders = folders ? folders : "/bin:/usr/bin"; *name; folders++) {
        const size_t length = strcspn(folders, ":");
        char *const path =
            string_format("%.*s%s%s", (int32_t)length, folders, length ? "/" : "./", name);
        const int32_t problem = check_executable(path);
        if (problem == 0)
            return path;
        if (problem == EACCES && access(path, F_OK) == 0)
            *error = problem;
        free(path);
        folders += length;
        if (*folders == '\0')
            break;
    }
    return NULL;
}

char *program_find(const char *name, int32_t *status)
{
    int32_t error = 0;
    char *path = NULL;
    if (!strchr(name, '/'))
        path = search_path(name, &error);
    else if ((error = check_executable(name)) == 0)
        path = xstrdup(name);
    if (!path)
        *status = child_report_failure(name, error);
    return path;
}

struct outcome program_run(const struct child_request *request)
{
    struct child child;
    if (child_create(&child, request) && child_release(&child))
        child_wait(&child, INT64_MAX);
    return child.outcome;
}

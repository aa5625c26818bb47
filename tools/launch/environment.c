#include "tools/launch/environment.h"

#include "shim/common/executable.h"
#include "shim/common/settings.h"
#include "tools/base/installation.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#include <string.h>
#include <unistd.h>

struct environment environment_copy(void)
{
    struct environment environment = {0};
    for (char **variable = environ; *variable; variable++)
        APPEND(environment.variables, environment.count, xstrdup(*variable));
    APPEND(environment.variables, environment.count, NULL);
    return environment;
}

void environment_free(struct environment *environment)
{
    for (size_t index = 0; index < environment->count; index++)
        free(environment->variables[index]);
    free(environment->variables);
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    size_t index = 0;
    for (; environment->variables[index]; index++) {
        const char *const rest = string_after(environment->variables[index], name);
        if (rest && *rest == '=')
            break;
    }
    if (!environment->variables[index])
        APPEND(environment->variables, environment->count, NULL);
    free(environment->variables[index]);
    environment->variables[index] = string_format("%s=%s", name, value);
}

static void prepend_to_list(struct environment *environment, const char *name, const char *item)
{
    const char *const earlier = getenv(name);
    char *const list = earlier && *earlier ? string_format("%s:%s", item, earlier) : xstrdup(item);
    environment_set(environment, name, list);
    free(list);
}

/* The loader splits LD_PRELOAD at spaces and colons, but LD_LIBRARY_PATH only at colons. So a path
 * with a space goes through LD_LIBRARY_PATH, and one with a colon cannot be used. */
bool environment_preload_shim(struct environment *environment)
{
    char *const library = installation_find_library();
    const bool usable = library && !strchr(library, ':');
    if (!library) {
        message_error("cannot find libdetshim.so beside this command or in ../lib; build it with "
                      "`make`, or install detshim again");
    } else if (!usable) {
        message_error("cannot preload %s, as its path has a colon; move it", library);
    } else if (strchr(library, ' ')) {
        prepend_to_list(environment, "LD_PRELOAD", path_last_part(library));
        *strrchr(library, '/') = '\0';
        prepend_to_list(environment, "LD_LIBRARY_PATH", library);
    } else {
        prepend_to_list(environment, "LD_PRELOAD", library);
    }
    free(library);
    return usable;
}

char *environment_use_launcher(struct environment *environment, const char *program)
{
    const char *const given = environment_find(environment->variables, "DETSHIM_COUNTER");
    const struct span counter = span_trim(span_of(given ? given : ""));
    struct executable executable;
    executable_inspect(program, &executable);
    if (!executable_needs_launcher(&executable) ||
        (counter.length && !span_equals_ignoring_case(counter, "auto") &&
         !span_equals_ignoring_case(counter, "instructions:soft")))
        return NULL;
    char *const library = installation_find_library();
    if (library && access(library, X_OK) == 0) {
        environment_set(environment, LAUNCH_VARIABLE, program);
        return library;
    }
    if (library)
        message_warning("static and musl programs need %s to be executable; chmod +x it", library);
    free(library);
    return NULL;
}

/* The environment that a program is started with: a copy of the command's own, with changes. */
#ifndef TOOLS_LAUNCH_ENVIRONMENT_H
#define TOOLS_LAUNCH_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

struct environment {
    char **variables; /* ends with NULL */
    size_t count;     /* including the NULL */
};

struct environment environment_copy(void);
void environment_free(struct environment *environment);
void environment_set(struct environment *environment, const char *name, const char *value);

/* Puts libdetshim.so first in LD_PRELOAD. If it cannot, prints one line and returns false. */
bool environment_preload_shim(struct environment *environment);

/* For a static or musl program: names it in the environment, and returns the path of libdetshim.so
 * to execute in its place. NULL for any other, or if the counter is not the translator. */
char *environment_use_launcher(struct environment *environment, const char *program);

#endif

/* The environment that a followed exec gets. */
#ifndef SHIM_LAUNCH_ENVIRONMENT_H
#define SHIM_LAUNCH_ENVIRONMENT_H

#include "shim/launch/inheritance.h"

/* Notes this image's settings and the shim's own path. */
void environment_start(char *const *environment, const char *path_of_shim);
const char *environment_shim_path(void);

/* A copy without the shim's variables and its part of the loader's, for a launched program; or
 * NULL. Such a program cannot pass them on, so each of its execs gets them anew. */
char **environment_hide_shim(char *const *environment);

/* Whether an exec with this environment is followed. False also if the array or one of its strings
 * cannot be read. */
bool environment_is_followed(char *const *environment);

/* A copy that also has the inheritance, the settings that it lacks, and those that stop timed
 * purging; or NULL. `storage` is emptied first. `restarting`: it is for this same image, which
 * gives up DETSHIM_DIR and SERIES_COUNTER_VARIABLE, and makes the shim's path absolute. */
char **environment_extend(char *const *environment, const struct inheritance *inheritance,
                          bool restarting, struct area *storage);

/* Sets a variable in the copy that environment_extend has last made in `storage`. False if
 * `environment` is not that copy, or there is no memory. */
bool environment_add(char *const *environment, const char *name, const char *value,
                     struct area *storage);

#endif

/* What the shim must do for itself when it is executed, with no loader of glibc's beside it. */
#ifndef SHIM_LAUNCH_STANDALONE_H
#define SHIM_LAUNCH_STANDALONE_H

#include "shim/launch/launcher.h"

/* Lists the launched program's objects in _r_debug, as a loader would. */
void standalone_list_objects(const struct launch *launch);

/* Keeps that list up to date, and connects the markers of detshim.h in each object. */
void standalone_watch_objects(void);

#endif

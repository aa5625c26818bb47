/* Where the processes of a run leave translated code for each other.
 *
 * They all look in one hidden entry of the run's folder, so nothing about it is in the program's
 * environment, where it could change a count. The entry is a folder that goes with the run, or a
 * link to the one that DETSHIM_TRANSLATIONS names. */
#ifndef SHIM_LAUNCH_TRANSLATIONS_H
#define SHIM_LAUNCH_TRANSLATIONS_H

#include "shim/core/lifecycle.h"

#include <stdbool.h>

/* In a run's first image, before it executes itself again without the variable. Refuses to start if
 * the named folder cannot be had. */
void translations_link(const char *run_folder);

/* Without `repeatable_addresses` no process could use what another has left. */
void translations_start(bool first_image, bool repeatable_addresses);

/* NULL if nothing is shared. */
const char *translations_folder(void);
bool translations_outlast_run(void);

extern const struct lifecycle translations_lifecycle;

#endif

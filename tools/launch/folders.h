/* Folders for new runs. Both functions print one line if they fail. */
#ifndef TOOLS_LAUNCH_FOLDERS_H
#define TOOLS_LAUNCH_FOLDERS_H

#include <stdbool.h>
#include <stdint.h>

/* With its parents. It may exist already. */
bool folder_create(const char *path);

/* Creates PARENT/PREFIXNNNN with a number above all that are there, never sharing one with another
 * process. Free the path. NULL on failure. */
char *folder_create_numbered(const char *parent, const char *prefix, int32_t digits);

#endif

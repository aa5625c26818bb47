/* Folders for new runs. The first two functions print one line if they fail. */
#ifndef TOOLS_LAUNCH_FOLDERS_H
#define TOOLS_LAUNCH_FOLDERS_H

#include <stdbool.h>
#include <stdint.h>

/* Like `mkdir -p`, and checks that the folder can be written. */
bool folder_create(const char *path);

/* Creates PARENT/PREFIXNNNN with a number above all existing ones. Concurrent processes get
 * different numbers. Free the path. NULL on failure. */
char *folder_create_numbered(const char *parent, const char *prefix, int32_t digits);

/* A new folder in TMPDIR; NULL, with no message, if there can be none. */
char *folder_create_scratch(void);
/* Removes it with its contents, and frees the path, which may be NULL. */
void folder_remove_scratch(char *path);

#endif

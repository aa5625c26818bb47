/* Folders for new runs. Unless noted, a function that fails prints one line. */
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

/* Both concern the files that detshim names after a run's id, in the folder and in its numbered
 * folders. Other files are never touched, and a numbered folder goes only if it held nothing else.
 */
bool folder_holds_runs(const char *path);
bool folder_delete_runs(const char *path);

#endif

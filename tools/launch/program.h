/* Starting a program as a shell would, and waiting for it. */
#ifndef TOOLS_LAUNCH_PROGRAM_H
#define TOOLS_LAUNCH_PROGRAM_H

#include "tools/launch/child.h"

/* The file that the name stands for, through PATH. Free it. If there is none that can be executed,
 * prints one line, sets the status and returns NULL. */
char *program_find(const char *name, int32_t *status);

/* Forwards signals as child_wait does. If the program cannot be started, prints one line. */
struct outcome program_run(const struct child_request *request);

#endif

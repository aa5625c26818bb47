/* Starting a program as a shell would, and waiting for it. */
#ifndef TOOLS_LAUNCH_PROGRAM_H
#define TOOLS_LAUNCH_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

enum { STATUS_CANNOT_START = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

struct outcome {
    bool started;
    int32_t status;   /* as a shell gives it: 128 + the signal for a kill */
    int32_t signal;   /* that killed it, or 0 */
    bool interrupted; /* the user asked this command to stop */
};

/* The file that the name stands for, through PATH. Free it. If there is none that can be executed,
 * prints one line, sets the status and returns NULL. */
char *program_find(const char *name, int32_t *status);

/* Requests to stop reach the program, and this command outlives them to report. If the program
 * cannot be started, prints one line. */
struct outcome program_run(const char *path, char *const *words, char *const *environment);

#endif

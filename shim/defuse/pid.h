/* Defused process ids.
 *
 * getpid and getppid give the program ids that follow from the logical ones. They lie above every
 * real id, so none can name a stranger's process. Calls that take an id, and paths under /proc, get
 * the real one back from a link in the run's folder. libc itself sees real ids, and so does the
 * program in the results of fork and wait. */
#ifndef SHIM_DEFUSE_PID_H
#define SHIM_DEFUSE_PID_H

#include "shim/core/lifecycle.h"

#include <stdint.h>

/* An id and the real one that it stands for. */
struct defused_id {
    int32_t defused;
    int32_t real;
};

struct defused_ids {
    struct defused_id own;
    struct defused_id parent;
};

extern const struct lifecycle pid_lifecycle;

/* For a new image: the ids of the image that started it. */
void pid_inherit(struct defused_ids inherited);

struct defused_ids pid_ids(void);

void pid_start(void);

#endif

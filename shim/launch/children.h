/* Following forks and execs. */
#ifndef SHIM_LAUNCH_CHILDREN_H
#define SHIM_LAUNCH_CHILDREN_H

#include "shim/core/thread.h"

/* In the parent, around a fork. `result` is the child's id, or negative. */
void children_before_fork(struct thread *thread);
void children_after_fork(struct thread *thread, int64_t result);

/* In the child, as soon as it finds that it is one. */
void children_notice_fork(struct thread *thread);

/* Before an exec by this process, or by a child in its memory. Returns the environment to use. */
char *const *children_before_exec(struct thread *thread, const char *path,
                                  char *const *environment);
void children_after_failed_exec(struct thread *thread);

/* Before posix_spawn and the like. Returns the environment to use. */
char *const *children_before_spawn(struct thread *thread, const char *path,
                                   char *const *environment);

/* Records the child whose exec `spawner` has prepared, if there is one. */
void children_record_spawn(struct thread *thread, struct thread *spawner);

#endif

/* How threads and processes enter the schedule and leave it. */
#ifndef SHIM_SCHEDULE_LIFE_H
#define SHIM_SCHEDULE_LIFE_H

#include "shim/schedule/tasks.h"
#include "shim/translate/translate.h"

/* For the first thread of an image. Returns with the turn. */
void life_join(struct thread *thread);

/* In the creator, before and after its call. For a fork, `created` is the creator. */
void life_before_task(struct thread *creator, struct thread *created);
void life_after_task(struct thread *creator, int64_t id);
/* In the new task. Returns with the turn. */
void life_in_new_task(struct thread *thread, bool forked);

void life_before_exec(struct thread *thread, bool followed);

/* For exit or exit_group, after the trace has had its last word. Passes the turn on. */
void life_end(struct thread *thread, bool whole_process);

#endif

/* Repeatable scheduling: one thread of the run runs at a time, across all its processes.
 *
 *   tasks      the shared state           turns      who runs next, and idleness
 *   quantum    when a turn ends           watch      holders that die, stop or block
 *   wait       a call that would block    life       fork, exec and exit
 *
 * The other files have the handlers of system calls. The soft back end calls the functions below,
 * and those of life.h. */
#ifndef SHIM_SCHEDULE_SCHEDULE_H
#define SHIM_SCHEDULE_SCHEDULE_H

#include "shim/core/thread.h"
#include "shim/translate/translate.h"

/* Before the translator starts. Returns with the turn. */
void schedule_start(struct thread *first);

/* Whenever the thread is about to run the program. */
void schedule_resume(struct thread *thread);

/* First thing in a system call. Returns with the turn. */
void schedule_enter_call(struct thread *thread);

/* After the rules have seen the call. May wait, and may answer it. */
void schedule_before_call(struct thread *thread, struct translate_system_call *call);

/* Before the rules see the result, of a call that the kernel has answered. */
void schedule_after_call(struct thread *thread, struct translate_system_call *call);

void schedule_before_exec(struct thread *thread, bool followed);
void schedule_before_exit(struct thread *thread, bool whole_process);

/* From a signal handler. False if the signal has been passed to another thread. */
bool schedule_admit_signal(struct thread *thread, const siginfo_t *info);

void schedule_give_up(struct thread *thread, const char *reason);

#endif

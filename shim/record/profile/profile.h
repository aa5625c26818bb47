/* DETSHIM_PROFILE: where each thread's instructions went. `lines` counts basic blocks, and `paths`
 * also follows calls. Both work through the translator's probes. */
#ifndef SHIM_RECORD_PROFILE_PROFILE_H
#define SHIM_RECORD_PROFILE_PROFILE_H

#include "shim/core/lifecycle.h"

#include <stdint.h>

extern const struct lifecycle profile_lifecycle;

/* Before the translator starts. */
void profile_start(void);

/* On a translated thread, before its first instruction. That includes the child of a fork. */
void profile_begin_thread(struct thread *thread);

/* The thread was finished for an exec, which has failed. */
void profile_resume_thread(struct thread *thread);

/* For an instruction of the program that was counted while a copy of it ran in a trampoline. */
void profile_add_instruction(struct thread *thread, uintptr_t address);

#endif

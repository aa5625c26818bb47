/* The runtime as the translator's client. On machines without a translator these only decline. */
#ifndef SHIM_TRANSLATED_H
#define SHIM_TRANSLATED_H

#include "shim/thread.h"

/* Returns NULL, or why the translator cannot run. */
const char *translated_prepare(void);

/* Returns in translated code, or false with the thread made ready to go on untranslated. */
bool translated_start(struct thread *thread);

/* Leaves the shim's own code out of the translator's counts. */
void translated_exclude(uintptr_t start, uintptr_t end);

/* In the child of any fork. */
void translated_after_fork(const struct thread *thread);

#endif

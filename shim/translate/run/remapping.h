/* The system calls by which a program changes its mappings, or its code behind their protection. */
#ifndef SHIM_TRANSLATE_RUN_REMAPPING_H
#define SHIM_TRANSLATE_RUN_REMAPPING_H

#include "shim/translate/thread.h"

/* Makes thread->call and drops the translations that it makes wrong. False if it is not one that
 * changes mappings. */
bool remapping_make(struct translated_thread *thread);

/* After any other call: does the same if it has written to /proc/self/mem. */
void remapping_notice_write(struct translated_thread *thread);

#endif

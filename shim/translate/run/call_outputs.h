/* Which of the program's memory a system call may write to, or change the mapping of. */
#ifndef SHIM_TRANSLATE_RUN_CALL_OUTPUTS_H
#define SHIM_TRANSLATE_RUN_CALL_OUTPUTS_H

#include "shim/translate/thread.h"

/* Errs on the wide side: a call that is not known here may write anywhere. So may one whose buffers
 * are listed in memory, unless `follow_pointers` allows the system calls that reading it costs. */
void call_outputs_find(const struct translate_system_call *call, bool follow_pointers,
                       struct call_outputs *outputs);

#endif

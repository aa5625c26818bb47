/* The self-test of instructions:soft. The translator lives in the library, so the command runs
 * itself under it and reads the trace. */
#ifndef TOOLS_DOCTOR_TRANSLATOR_H
#define TOOLS_DOCTOR_TRANSLATOR_H

#include "shim/counter/self_test.h"

#define LOOPS_OPTION "loops"

/* The part that runs under the library: each loop is a region. */
void translator_run_loops(void);

/* False, with the cause in `reason`, if the translator cannot run. */
bool translator_self_test(struct self_test *result, struct text *reason);

#endif

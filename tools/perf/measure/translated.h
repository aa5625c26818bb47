/* Instructions for `stat` from the translator, where no hardware counts them. */
#ifndef TOOLS_PERF_MEASURE_TRANSLATED_H
#define TOOLS_PERF_MEASURE_TRANSLATED_H

#include "shim/counter/choose.h"
#include "tools/perf/measure/measure.h"

/* Hands each `instructions` of the plan to the translator if the hardware cannot count it. */
void translated_claim_instructions(struct count_plan *plan);

/* Like measurement_run, and under the shim if the plan has events that want the translator. */
bool translated_run(struct measurement *measurement);

#endif

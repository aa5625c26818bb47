/* Recording a suite as one run, in which each benchmark has a first process of its own. So none
 * finds the heap, the clock or the randomness as another left them. */
#ifndef TOOLS_BENCH_MEASURE_H
#define TOOLS_BENCH_MEASURE_H

#include "tools/bench/suite.h"

/* `environment` has the settings, which settings_read has read too. The folder gets the traces of
 * the benchmarks that were measured. Returns an exit status, and has said why if that is not 0. If
 * some failed, `shortfall` gets a sentence that names them; free it. */
int32_t suite_measure(const struct suite *suite, const struct environment *environment,
                      const char *folder, char **shortfall);

#endif

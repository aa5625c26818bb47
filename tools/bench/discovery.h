/* Filling a suite: finding each program's harness, and asking it for its benchmarks. A function
 * that fails has said why. */
#ifndef TOOLS_BENCH_DISCOVERY_H
#define TOOLS_BENCH_DISCOVERY_H

#include "tools/bench/suite.h"

/* Builds what must be built, and lists the benchmarks. False if there are none. */
bool discovery_fill_suite(struct suite *suite, char *const *command);

/* The rest is for harnesses. */

/* Takes over the program's members, finds its harness and has that list it. */
bool discovery_add_program(struct suite *suite, struct program program);

/* Runs the program, unrecorded, with those words. If it succeeds, `lines` gets what it wrote to
 * stdout. `more` has variables beyond the program's own. Either may be NULL. */
bool discovery_ask(const struct suite *suite, const struct program *program,
                   const struct words *words, const struct words *more, struct words *lines);

#endif

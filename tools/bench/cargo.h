/* Cargo builds the programs, and starts each through this command as its runner. That only notes
 * how the program was to be started. */
#ifndef TOOLS_BENCH_CARGO_H
#define TOOLS_BENCH_CARGO_H

#include <stdbool.h>

#define CARGO_RUNNER_COMMAND "cargo-runner"

/* Appends this process's folder and environment, and those words, to the file. */
bool cargo_note_program(const char *path, char *const *words);

#endif

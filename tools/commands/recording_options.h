/* The options of the commands that record: where to, and one for each setting. */
#ifndef TOOLS_COMMANDS_RECORDING_OPTIONS_H
#define TOOLS_COMMANDS_RECORDING_OPTIONS_H

#include "tools/cli/command.h"
#include "tools/launch/environment.h"

enum { MOST_RUNS = 1000000 };

/* clang-format off */
#define OUTPUT_OPTION \
    {"output", 'o', "DIR", "where to record (default: a new " DEFAULT_RUN_FOLDER "/PROGRAM.NNNN)"}
#define OVERWRITE_OPTION {"overwrite", 0, NULL, "replace the runs in DIR, and delete nothing else"}
/* clang-format on */

/* A command's whole list of options: its own, and then those of the settings. */
const struct command_option *recording_options_after(const struct command_option *own,
                                                     size_t count);

/* Sets the variables of the settings that were given. */
void recording_options_apply(const struct arguments *arguments, struct environment *environment);

/* NULL if none is named. */
const char *recording_options_folder(const struct arguments *arguments);

#endif

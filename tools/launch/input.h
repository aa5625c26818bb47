/* The same standard input for every run of a series. A file is rewound. A pipe or a socket is
 * copied to a temporary file as far as the runs read it, and each run gets a pipe of its own. A
 * terminal is left alone. */
#ifndef TOOLS_LAUNCH_INPUT_H
#define TOOLS_LAUNCH_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct input {
    bool repeats;
    off_t start; /* of a file; -1 for anything else */
    FILE *copy;  /* of a pipe or a socket; NULL for anything else */

    /* During a run. */
    int32_t descriptor; /* what the program gets as its standard input */
    pid_t feeder;       /* the process that writes to that pipe */
    int32_t stop;       /* closing it ends the feeder */
};

/* Those that return false print one line first. */
bool input_open(struct input *input);
void input_close(struct input *input);

/* Call these around each run. A zeroed input passes standard input on as it is. */
bool input_begin_run(struct input *input);
bool input_end_run(struct input *input);

#endif

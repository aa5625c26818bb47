/* Recording what the program reads from outside that can change between runs: the clock, process
 * ids, the CPU, real randomness and the kernel's statistics. Only the first reading by each
 * function gets a record and a stack. Later ones are just counted. */
#ifndef SHIM_RECORD_INPUTS_INPUTS_H
#define SHIM_RECORD_INPUTS_INPUTS_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

/* One way of reading one source. It is static, and all but the first three members start zeroed. */
struct input {
    const char *function; /* as users know it: "time()", "rdtsc" or a file's path */
    uint64_t defusal;     /* enum defusal: the one that removes it; 0 for the kernel's statistics */
    bool differs_every_run; /* and not just between machines */
    bool calls_unknown;     /* its later readings are not seen */
    uint64_t calls;
    struct input *next; /* among those that this image has read */
};

extern const struct lifecycle inputs_lifecycle;

void input_note(struct thread *thread, struct input *input, const struct stack_place *place);

#endif

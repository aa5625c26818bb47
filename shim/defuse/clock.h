/* The defused clock.
 *
 * Time stands still but for a microsecond at each reading, and for waits: one that runs out, or a
 * timer that expires, moves the clock to its deadline. Waits take their real time. */
#ifndef SHIM_DEFUSE_CLOCK_H
#define SHIM_DEFUSE_CLOCK_H

#include <stdint.h>

/* Hooks the readings. `elapsed` is the clock as the image inherits it. */
void clock_start(uint64_t elapsed);

/* Nanoseconds since the run began. */
uint64_t clock_elapsed(void);

#endif

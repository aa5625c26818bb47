/* Waits and timers under the defused clock, where no scheduler makes them virtual. They take their
 * real time, and one that runs out moves the clock to its deadline. */
#ifndef SHIM_DEFUSE_CLOCK_WAITS_H
#define SHIM_DEFUSE_CLOCK_WAITS_H

#include <stdint.h>

/* Set by a scheduler. Waits and timers are left to it until the word is nonzero. */
extern const uint32_t *clock_waits_are_real;

void clock_waits_start(void);

#endif

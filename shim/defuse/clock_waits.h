/* Waits and timers under the defused clock, where no scheduler makes them virtual. They take their
 * real time, and one that runs out moves the clock to its deadline. */
#ifndef SHIM_DEFUSE_CLOCK_WAITS_H
#define SHIM_DEFUSE_CLOCK_WAITS_H

void clock_waits_start(void);

#endif

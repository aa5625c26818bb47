/* Randomness that comes by system call: getrandom, and reads of /dev/random and /dev/urandom.
 * A device is known by its number, so it does not matter how or when it was opened. */
#ifndef SHIM_DEFUSE_ENTROPY_H
#define SHIM_DEFUSE_ENTROPY_H

void entropy_start(void);

#endif

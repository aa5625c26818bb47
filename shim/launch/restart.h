/* Executing the image once more, before any of its code has run: to switch ASLR off and to give it
 * the shim's variables. */
#ifndef SHIM_LAUNCH_RESTART_H
#define SHIM_LAUNCH_RESTART_H

#include "shim/launch/inheritance.h"

bool aslr_is_on(void);

/* Under `ld.so PROGRAM` the loader has taken its own arguments out of the array, but the kernel
 * still has them. NULL if they cannot be read. */
char **restart_read_command_line(void);

/* Returns only if the system forbids it, with everything as it was. */
void restart_image(char **arguments, char **environment, struct inheritance *inheritance);

#endif

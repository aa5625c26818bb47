/* Under `cpu`: what the kernel says of the memory in use, which changes from one moment to the
 * next. Sizes and limits stay real, half of each size is free, and every other figure is 0. */
#ifndef SHIM_DEFUSE_MEMORY_USE_H
#define SHIM_DEFUSE_MEMORY_USE_H

void memory_use_start(void);

#endif

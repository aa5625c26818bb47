/* Living with the compilers' sanitizers. */
#ifndef SHIM_LAUNCH_SANITIZERS_H
#define SHIM_LAUNCH_SANITIZERS_H

#include <stdint.h>

/* Where the shim's memory must start for their sake, or 0 for anywhere. */
uintptr_t sanitizers_memory_start(void);

/* Keeps AddressSanitizer from refusing to run behind a preloaded library. */
void sanitizers_start(void);

#endif

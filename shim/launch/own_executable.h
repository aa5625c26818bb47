/* For a standalone shim the kernel's /proc/self/exe is libdetshim.so. The program's own system
 * calls get its file instead. */
#ifndef SHIM_LAUNCH_OWN_EXECUTABLE_H
#define SHIM_LAUNCH_OWN_EXECUTABLE_H

void own_executable_start(void);

/* The program's file if the path names that link, and otherwise the path itself. */
const char *own_executable_resolve(const char *path);

#endif

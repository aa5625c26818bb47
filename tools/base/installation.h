/* Where the rest of detshim is. */
#ifndef TOOLS_BASE_INSTALLATION_H
#define TOOLS_BASE_INSTALLATION_H

/* The absolute path of libdetshim.so: beside the command, or in the library folder of the prefix
 * that it is installed in. Free it. NULL if it is in neither. */
char *installation_find_library(void);

#endif

/* libpfm4's names where libpfm4 cannot run. It needs an initialised libc and a heap, so inside a
 * program the `detshim` command is asked instead, before the program starts. */
#ifndef SHIM_EVENT_COMMAND_H
#define SHIM_EVENT_COMMAND_H

#include "shim/event/event.h"

/* Runs `detshim events --numeric NAME`, from the folder of the file that holds this code or from
 * ../bin. With EVENT_UNKNOWN, `reason` may say that the command could not be asked. */
enum event_lookup event_command_find(const struct event_context *context, struct span name,
                                     struct event_spec *event, struct text *reason);

#endif

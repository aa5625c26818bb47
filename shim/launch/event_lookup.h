/* libpfm4's names inside a program. libpfm4 needs an initialised libc and a heap, so the shim asks
 * the `detshim` command, before the program starts. */
#ifndef SHIM_LAUNCH_EVENT_LOOKUP_H
#define SHIM_LAUNCH_EVENT_LOOKUP_H

#include "shim/event/event.h"

enum { MOST_KNOWN_EVENTS = 18 };

/* The names that the run has looked up. Each image hands them to the next, which need not ask. */
extern struct known_events {
    struct event_spec events[MOST_KNOWN_EVENTS];
    uint32_t count;
} known_events;

/* The command is given a few of these variables. */
void event_lookup_start(char *const *environment);

event_finder event_lookup;

#endif

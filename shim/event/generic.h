/* The events that the kernel names itself: generic hardware, software and cache events. */
#ifndef SHIM_EVENT_GENERIC_H
#define SHIM_EVENT_GENERIC_H

#include "shim/event/event.h"

/* PERF_COUNT_SW_CGROUP_SWITCHES, which headers before Linux 5.13 lack. */
enum { EVENT_CGROUP_SWITCHES = 11 };

/* Sets the type and config. */
enum event_lookup event_find_generic(struct span name, struct event_spec *event,
                                     struct text *message);

/* Appends the usual spelling of the generic event with that index, from 0. False past the last. */
bool event_generic_name_at(uint32_t index, struct text *name);

#endif

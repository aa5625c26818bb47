/* DETSHIM_EVENTS in the runtime: the facts that name the events, and their values at markers. */
#ifndef SHIM_RECORD_EVENTS_MARKER_EVENTS_H
#define SHIM_RECORD_EVENTS_MARKER_EVENTS_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"
#include "shim/event/event.h"

/* Settles the events for this image. The run's first process does not start if it cannot have
 * them; a later one goes on without. */
void marker_events_choose(event_finder *libpfm, bool first);

/* Once the image has its file. */
void marker_events_give_warning(void);

/* These two go around the recording of a marker. The first writes TRACE_EVENTS. */
void marker_events_stop(struct thread *thread);
void marker_events_start(struct thread *thread);

extern const struct lifecycle marker_events_lifecycle;

#endif

/* DETSHIM_EVENTS in the runtime: the facts that name the events, and their values at markers. */
#ifndef SHIM_MARKER_EVENTS_H
#define SHIM_MARKER_EVENTS_H

#include "shim/event/event.h"
#include "shim/thread.h"

/* Settles the events for this image. The run's first process does not start if it cannot have
 * them; a later one goes on without. */
void marker_events_choose(event_finder *libpfm, bool first);

/* Once the image has its file. */
void marker_events_give_warning(void);

/* At the start of each file. */
void marker_events_define(void);

/* These two go around the recording of a marker. The first writes TRACE_EVENTS. */
void marker_events_stop(struct thread *thread);
void marker_events_start(struct thread *thread);

/* For a state whose thread is gone, or was left behind by a fork. */
void marker_events_release(struct thread *thread);

#endif

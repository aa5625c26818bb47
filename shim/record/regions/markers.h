/* Recording the edges of regions. */
#ifndef SHIM_RECORD_REGIONS_MARKERS_H
#define SHIM_RECORD_REGIONS_MARKERS_H

#include "shim/core/thread.h"

/* `edge` is TRACE_BEGIN, TRACE_END or TRACE_MARK. */
void markers_record(struct thread *thread, enum trace_tag edge, struct name *name);

/* The same for a name that the program passed, which may be null. */
void markers_record_text(struct thread *thread, enum trace_tag edge, const char *text);

/* The region that the program or DETSHIM_MARKERS calls so; NULL without memory. In a benchmark's
 * process that benchmark's name goes in front, so that the region adds to no other row. */
struct name *markers_name(struct span text);
/* The text that it was given. */
const char *markers_own_text(const struct name *name);

/* Makes `region`, or none for NULL, the thread's shared region; see enum trace_sharing. It begins
 * and ends without regard to the thread's own regions, so it is left and entered again at their
 * edges, and is always the innermost. */
void markers_share(struct thread *thread, struct name *region, bool begins_call);

#endif

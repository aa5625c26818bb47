/* Finding the functions that DETSHIM_MARKERS and a benchmark's plan name, in every object as it is
 * loaded. */
#ifndef SHIM_RECORD_REGIONS_MARKING_H
#define SHIM_RECORD_REGIONS_MARKING_H

void marking_start(void);

/* For a standalone shim, which hears from no loader: objects have been added to the list. */
void marking_notice_objects(void);

#endif

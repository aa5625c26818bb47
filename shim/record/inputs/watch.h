/* Seeing the program read the clock, its ids and the number of CPUs; see inputs.h. */
#ifndef SHIM_RECORD_INPUTS_WATCH_H
#define SHIM_RECORD_INPUTS_WATCH_H

/* After the defusals have started, so that a reading is seen before it is answered. */
void inputs_watch(void);

#endif

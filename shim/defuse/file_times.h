/* File times under the defused clock.
 *
 * The disk keeps real times, so that tools outside the run find nothing odd. A table that the run
 * shares has the defused times of each file that was changed in it, and `stat` shows those. A file
 * that was not changed shows its own times, as caches that have stored them expect. */
#ifndef SHIM_DEFUSE_FILE_TIMES_H
#define SHIM_DEFUSE_FILE_TIMES_H

/* After clock_start. */
void file_times_start(void);

#endif

/* File times under the defused clock.
 *
 * The disk keeps real times, so that tools outside the run find nothing odd. A table that the run
 * shares has the defused times of each file that was changed in it, and `stat` shows those. A file
 * that was not changed shows its own times, as caches that have stored them expect. */
#ifndef SHIM_DEFUSE_FILE_TIMES_H
#define SHIM_DEFUSE_FILE_TIMES_H

#include <stdint.h>
#include <sys/stat.h>

/* After clock_start. */
void file_times_start(void);

/* The file's place among those that the run has made, counted from 1; 0 for any other. */
uint32_t file_times_serial(uint64_t device, uint64_t inode);

/* In the kernel's encoding, as `stat` has it. */
static inline uint64_t device_of_statx(const struct statx *facts)
{
    const uint64_t minor = facts->stx_dev_minor;
    return (minor & 0xff) | facts->stx_dev_major << 8 | (minor >> 8) << 20;
}

#endif

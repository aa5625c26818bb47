/* Under `environment`: the numbers in `stat` that say where a file is stored. An interpreter such
 * as Python keeps small integers ready and allocates larger ones, so the same files would cost less
 * on tmpfs or overlayfs than on a disk. Small numbers are made to look like a disk's, and stay
 * distinct. Under `schedule`, the files that the run makes are also numbered in that order, since
 * programs hash and sort inode numbers. */
#ifndef SHIM_DEFUSE_FILE_NUMBERS_H
#define SHIM_DEFUSE_FILE_NUMBERS_H

/* After file_times_start, whose rules need the real numbers. */
void file_numbers_start(void);

#endif

/* A notice is an empty file that stands for a process image from just before its fork or exec until
 * its trace is whole. So the reader can tell an image that was killed before it could record
 * anything, or that never loaded the shim, from one whose trace is lost. */
#ifndef SHIM_TRACE_NOTICE_H
#define SHIM_TRACE_NOTICE_H

#include <stdint.h>

/* By the creator. If that fails, a missing trace counts as lost. */
void notice_post(uint64_t key);

/* By the image, whether or not it has got a file, or by the creator if it could not be started. */
void notice_withdraw(uint64_t key);

#endif

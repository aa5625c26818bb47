/* Making glibc's heap forget its history, so that what malloc costs in a benchmark does not depend
 * on what the harness allocated and freed before.
 *
 * Every free block is taken and never given back, and the heap goes on at a fixed address. Nothing
 * of this is counted or recorded. It is the one use of the program's heap by the shim, and only
 * `detshim bench` asks for it. */
#ifndef SHIM_RECORD_HEAP_SETTLE_H
#define SHIM_RECORD_HEAP_SETTLE_H

#include "shim/core/thread.h"

/* From a hook, on a thread that is not within the allocator. Only the process's first thread can do
 * it, since the others have heaps of their own. Returns whether it was done. */
bool heap_settle(const struct thread *thread);

#endif

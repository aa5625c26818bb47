/* libc reads /proc/self/maps to find the first thread's stack, as every Rust program has it do. The
 * shim's own mappings there, with the trace's path, would change the count. So when libc opens that
 * file for itself, it gets a copy without them. A program that opens it sees everything, unless the
 * environment is defused. */
#ifndef SHIM_DEFUSE_MAPS_H
#define SHIM_DEFUSE_MAPS_H

void maps_start(void);

#endif

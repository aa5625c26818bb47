/* Under `cpu`: what the kernel says of the CPUs. There are two, and every thread is on the first.
 */
#ifndef SHIM_DEFUSE_CPU_COUNT_H
#define SHIM_DEFUSE_CPU_COUNT_H

void cpu_count_start(void);

#endif

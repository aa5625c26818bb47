/* The bases of the FS and GS segments, on x86-64. */
#ifndef SHIM_BASE_SEGMENT_BASE_H
#define SHIM_BASE_SEGMENT_BASE_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the kernel lets a program use rdgsbase and its kin. If not, these make system calls. */
bool segment_base_has_instructions(void);

uint64_t fs_base_read(void);
void fs_base_write(uint64_t base);
uint64_t gs_base_read(void);
void gs_base_write(uint64_t base);

#endif

/* The one CPU that a program sees under `cpu`: a Haswell with two cores, cut down to x86-64-v3 and
 * a few instructions that every such CPU has. docs/any-machine.md describes it for users. */
#ifndef SHIM_DEFUSE_CPU_MODEL_H
#define SHIM_DEFUSE_CPU_MODEL_H

#include "shim/common/text.h"

#include <elf.h>

#define CPU_MODEL_NAME "detshim x86-64-v3"

enum { CPU_MODEL_COUNT = 2, CPU_MODEL_XCR0 = 7 };

/* False, with what is missing in `problem`, if this machine cannot run the model's instructions. */
bool cpu_model_fits_host(struct text *problem);

/* Stores what cpuid leaves in eax, ebx, ecx and edx. */
void cpu_model_identify(uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);

/* Stores the model's own entries of the auxiliary vector, and returns how many. */
size_t cpu_model_add_auxiliary(Elf64_auxv_t *vector);

/* Whether one of the kernel's entries stays. */
bool cpu_model_keeps_auxiliary(uint64_t type);

/* Appends /proc/cpuinfo. */
void cpu_model_describe(struct text *text);

#endif

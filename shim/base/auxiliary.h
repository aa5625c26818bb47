/* The auxiliary vector, which the kernel leaves behind the environment. */
#ifndef SHIM_BASE_AUXILIARY_H
#define SHIM_BASE_AUXILIARY_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* `environment` must be the array that the process started with. */
void auxiliary_start(char *const *environment);

/* The value for an AT_ type, or 0. */
uint64_t auxiliary_value(uint32_t type);

/* All the entries, up to AT_NULL. */
const Elf64_auxv_t *auxiliary_vector(void);

/* The size of the vDSO, which starts at AT_SYSINFO_EHDR; 0 if there is none. */
uint64_t vdso_size(void);
bool address_is_in_vdso(uintptr_t address);

#endif

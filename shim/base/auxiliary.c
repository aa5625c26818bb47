#include "shim/base/auxiliary.h"

#include "shim/common/system.h"

#include <elf.h>

static uint64_t values[64];
static const Elf64_auxv_t *vector;
static uint64_t size_of_vdso;

void auxiliary_start(char *const *environment)
{
    __builtin_memset(values, 0, sizeof values);
    while (*environment)
        environment++;
    /* Each variable that has been removed in place leaves one more null. */
    while (!*environment)
        environment++;
    vector = (const Elf64_auxv_t *)environment;
    for (const Elf64_auxv_t *entry = vector; entry->a_type != AT_NULL; entry++)
        if (entry->a_type < ARRAY_LENGTH(values))
            values[entry->a_type] = entry->a_un.a_val;
    /* Its section headers come last. */
    const Elf64_Ehdr *const vdso = (const Elf64_Ehdr *)values[AT_SYSINFO_EHDR];
    size_of_vdso = vdso ? vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr) : 0;
}

const Elf64_auxv_t *auxiliary_vector(void)
{
    return vector;
}

uint64_t auxiliary_value(uint32_t type)
{
    return type < ARRAY_LENGTH(values) ? values[type] : 0;
}

uint64_t vdso_size(void)
{
    return size_of_vdso;
}

bool address_is_in_vdso(uintptr_t address)
{
    return address - values[AT_SYSINFO_EHDR] < size_of_vdso;
}

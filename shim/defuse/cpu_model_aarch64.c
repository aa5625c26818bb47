#include "shim/defuse/cpu_model.h"

bool cpu_model_fits_host(struct text *problem)
{
    text_append(problem, "the model is of an x86-64 CPU");
    return false;
}

/* The rest are never called, since no host fits. */
size_t cpu_model_add_auxiliary(Elf64_auxv_t *vector)
{
    (void)vector;
    return 0;
}

bool cpu_model_keeps_auxiliary(uint64_t type)
{
    (void)type;
    return true;
}

void cpu_model_describe(struct text *text)
{
    (void)text;
}

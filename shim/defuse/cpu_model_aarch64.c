#include "shim/defuse/cpu_model.h"

bool cpu_model_fits_host(struct text *problem)
{
    text_append(problem, "the model is of an x86-64 CPU");
    return false;
}

/* The rest are never called, since no host fits. */
bool cpu_model_auxiliary(uint32_t type, uint64_t *value, bool present) /* NOLINT(*-non-const-*) */
{
    (void)type, (void)value;
    return present;
}

void cpu_model_describe(struct text *text)
{
    (void)text;
}

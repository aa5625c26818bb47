#include "shim/backend/soft/soft.h"

#include "shim/record/profile/profile.h"

const struct lifecycle profile_lifecycle;

/* Never chosen, since soft_prepare declines. */
const struct backend soft_backend;

const char *soft_prepare(void)
{
    return "the translator is for x86-64 only";
}

const char *soft_check(void)
{
    return soft_prepare();
}

bool soft_translate_loader(void)
{
    return false;
}

void soft_end_loader(void)
{
}

void soft_wipe_stack(void)
{
}

#include "shim/divert/divert.h"

const char *divert_function(const struct function *function, struct hook *hook,
                            enum hook_entry entry)
{
    (void)function, (void)hook, (void)entry;
    return "functions cannot be hooked in place on arm64";
}

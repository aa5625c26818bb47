/* Unwind rules, which libunwind works out once for each address. */
#ifndef SHIM_STACK_RULES_H
#define SHIM_STACK_RULES_H

#include "shim/stack/modules.h"
#include "shim/stack/unwind_rule.h"

/* Loads a private libunwind. Returns NULL, or why every stack will have one frame. */
const char *rules_start(void);

/* Under definitions_lock. `address` lies within the instruction. */
struct unwind_rule rule_at(const struct module *module, uintptr_t address);

#endif

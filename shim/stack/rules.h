/* Unwind rules, which libunwind works out once for each address. */
#ifndef SHIM_STACK_RULES_H
#define SHIM_STACK_RULES_H

#include "shim/stack/modules.h"
#include "shim/stack/unwind_rule.h"

/* These return NULL, or why every stack will have one frame. */

/* Maps a private libunwind. */
const char *rules_start(void);

/* Links and tries it, unless that has been done. Otherwise the first rule does so. */
const char *rules_prepare(void);

/* Under definitions_lock. `address` lies within the instruction. */
struct unwind_rule rule_at(const struct module *module, uintptr_t address);

#endif

/* What unwinding needs on arm64 beyond libunwind. Elsewhere these do nothing. */
#ifndef SHIM_STACK_QUIRKS_H
#define SHIM_STACK_QUIRKS_H

#include "shim/stack/modules.h"
#include "shim/stack/unwind_rule.h"

#if defined(__aarch64__)

/* The kernel's signal trampoline has no unwind information. False if `address` is not in it. */
bool quirks_signal_rule(const struct module *module, uintptr_t address, struct unwind_rule *rule);

/* libunwind before 1.7 gives up on a function that signs its return address. Returns `word`, which
 * was read at `address`, without the operations that say so in the entry that covers `code`.
 * `table` is that of the module's unwind index: `count` pairs of offsets from the index. */
uint64_t quirks_hide_signing(const struct module *module, const int32_t *table, uint32_t count,
                             uintptr_t code, uintptr_t address, uint64_t word);

/* xpaclri, which older CPUs take for a hint and ignore. */
static inline uintptr_t quirks_strip_signature(uintptr_t return_address)
{
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

#else

#define quirks_signal_rule(module, address, rule) false
#define quirks_hide_signing(module, table, count, code, address, word) (word)
#define quirks_strip_signature(return_address) (return_address)

#endif
#endif

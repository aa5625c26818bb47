#include "shim/stack/quirks.h"

#include "shim/common/system.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum {
    /* Length, common entry, first address and size, each of four bytes. */
    ENTRY_HEADER_SIZE = 16,
    /* Call frame operations. The top two bits name three that hold an operand in the rest. */
    PACKED_SHIFT = 6,
    PACKED_OFFSET = 2,
    NEGATE_RETURN_ADDRESS_STATE = 0x2d,
};

struct signal_frame {
    siginfo_t info;
    ucontext_t context;
};

#define SAVED(member)                                                                              \
    ((struct rule_operand){offsetof(struct signal_frame, context.uc_mcontext.member),              \
                           BASE_STACK_POINTER})

bool quirks_signal_rule(const struct module *module, uintptr_t address, struct unwind_rule *rule)
{
    /* mov x8, #__NR_rt_sigreturn; svc #0 */
    static const uint32_t trampoline[] = {0xd2801168, 0xd4000001};
    const uintptr_t next = address + 1;
    if (next % sizeof trampoline[0] || (module && next + sizeof trampoline > module->end) ||
        !system_is_readable(next, sizeof trampoline) ||
        memcmp((const void *)next, trampoline, sizeof trampoline) != 0)
        return false;
    *rule = (struct unwind_rule){
        .loaded_from = SAVED(sp),
        .stack_pointer = {0, BASE_LOADED},
        .return_slot = SAVED(pc),
        .frame_pointer_slot = SAVED(regs[29]),
        .link_slot = SAVED(regs[30]),
    };
    return true;
}

/* The last entry that starts at or before the code. */
static const uint8_t *find_entry(const uint8_t *index, const int32_t *table, uint32_t count,
                                 uintptr_t code)
{
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(index + table[2 * middle]) <= code)
            low = middle;
        else
            high = middle;
    }
    return index + table[2 * low + 1];
}

static const uint8_t *take_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (uint32_t shift = 0; at < end; shift += 7) {
        *number |= (uint64_t)(*at & 0x7f) << shift % 64;
        if (!(*at++ & 0x80))
            break;
    }
    return at;
}

/* A digit is so many bytes, `n` a LEB128 number, and `b` a number and then that many bytes. */
static const uint8_t *skip_operands(const uint8_t *at, const uint8_t *end, const char *operands)
{
    for (; operands && *operands && at < end; operands++) {
        uint64_t size = 0;
        if (*operands == 'n' || *operands == 'b')
            at = take_number(at, end, &size);
        else
            size = (uint64_t)(*operands - '0');
        if (*operands != 'n')
            at = size < (uint64_t)(end - at) ? at + size : end;
    }
    return at;
}

static const char *operands_of(uint8_t operation)
{
    static const char *const operands[1 << PACKED_SHIFT] = {
        [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
        [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
        [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
        [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
    };
    if (operation >> PACKED_SHIFT)
        return operation >> PACKED_SHIFT == PACKED_OFFSET ? "n" : NULL;
    return operands[operation];
}

uint64_t quirks_hide_signing(const struct module *module, const int32_t *table, uint32_t count,
                             uintptr_t code, uintptr_t address, uint64_t word)
{
    if (!count || !memchr(&word, NEGATE_RETURN_ADDRESS_STATE, sizeof word))
        return word;
    const uint8_t *const entry = find_entry(module->unwind_index, table, count, code);
    if ((uintptr_t)entry < module->start || (uintptr_t)entry + ENTRY_HEADER_SIZE > module->end)
        return word;
    const uint8_t *const end = entry + sizeof(uint32_t) + *(const uint32_t *)entry;
    if ((uintptr_t)end > module->end)
        return word;
    const uint8_t *at = skip_operands(entry + ENTRY_HEADER_SIZE, end, "b"); /* the augmentation */
    for (; at < end; at = skip_operands(at + 1, end, operands_of(*at)))
        if (*at == NEGATE_RETURN_ADDRESS_STATE && (uintptr_t)at - address < sizeof word)
            word &= ~(UINT64_C(0xff) << 8 * ((uintptr_t)at - address)); /* 0 does nothing */
    return word;
}

/* How to step from a frame to its caller's. */
#ifndef SHIM_STACK_UNWIND_RULE_H
#define SHIM_STACK_UNWIND_RULE_H

#include <stdbool.h>
#include <stdint.h>

enum rule_base {
    BASE_NONE,
    BASE_STACK_POINTER,
    BASE_FRAME_POINTER,
    BASE_LOADED, /* the word at `loaded_from` */
    BASE_UNCHANGED,
};

struct rule_operand {
    int32_t offset;
    uint8_t base; /* enum rule_base */
};

struct unwind_rule {
    /* For signal frames and realigned stacks, which keep the caller's stack pointer in memory. */
    struct rule_operand loaded_from;
    struct rule_operand stack_pointer;      /* BASE_NONE: the stack ends here */
    struct rule_operand return_slot;        /* BASE_UNCHANGED: it is still in the link register */
    struct rule_operand frame_pointer_slot; /* BASE_NONE: its value is lost */
    struct rule_operand
        link_slot; /* where a signal frame keeps the link register, if there is one */
};

/* In a signal frame the next pc is that of an instruction yet to run, not a return address. */
static inline bool rule_is_signal_frame(const struct unwind_rule *rule)
{
    return rule->loaded_from.base == BASE_STACK_POINTER;
}

#endif

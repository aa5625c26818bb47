#include "shim/record/regions/thunks.h"

#define PERSONALITY_IS_RELATIVE 0x1b
#define DWARF_LINK 30
#define DWARF_SP 31
#define RULE_VALUE_OF_EXPRESSION 0x16
#define LINK_PLUS 0x8e
#define SP_PLUS 0x8f
#define SIXTEEN 0x40
#define SHIFT_LEFT 0x24
#define SHIFT_RIGHT 0x25
#define LOAD 0x06
#define LOAD_BYTES 0x94
#define DUPLICATE 0x12
#define ADD 0x22

        .text
        .balign 8
        .globl thunks
        .hidden thunks
        .type returning_through_thunk, %function
returning_through_thunk:
        .cfi_startproc simple
        .cfi_personality PERSONALITY_IS_RELATIVE, unwinding_stub
        /* The frame is empty, but unwinders tell frames apart by their canonical addresses. */
        .cfi_def_cfa sp, 4
        .cfi_escape RULE_VALUE_OF_EXPRESSION, DWARF_SP, 2, SP_PLUS, 0
        /* The thunk's address is in the link register, perhaps under a signature, and the thunk's
         * second word leads to the destination. */
        .cfi_escape RULE_VALUE_OF_EXPRESSION, DWARF_LINK, 11, LINK_PLUS, 4, SIXTEEN, SHIFT_LEFT, \
                SIXTEEN, SHIFT_RIGHT, DUPLICATE, LOAD_BYTES, 4, ADD, LOAD
        nop /* unwinders look up the byte before a return address */
thunks:
        .set slot, 0
        .rept THUNK_COUNT
        bl 1f
        .long thunk_destinations + 8 * slot - .
        .set slot, slot + 1
        .endr
        .cfi_endproc
        .size returning_through_thunk, . - returning_through_thunk

1:      ldr w16, [x30]
        ldr x30, [x30, x16]
        adrp x17, returning_hook
        add x17, x17, :lo12:returning_hook
        b hook_entry_before

        .section .note.GNU-stack, "", %progbits

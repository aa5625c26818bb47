#include "shim/common/assembly.h"
#include "shim/record/regions/thunks.h"

#define PERSONALITY_IS_RELATIVE 0x1b
#define DWARF_RSP 7
#define DWARF_RETURN_ADDRESS 16
#define RULE_VALUE_OF_EXPRESSION 0x16
#define RSP_PLUS 0x77
#define MINUS_8 0x78
#define LOAD 0x06
#define LOAD_BYTES 0x94
#define DUPLICATE 0x12
#define ADD 0x22
#define ADD_CONSTANT 0x23
#define OPCODE_JUMP 0xe9
#define JUMP_BUFFER_RSP 48
#define POINTER_ROTATION 17
#define POINTER_GUARD 0x30

        .text
        .globl thunks
        .hidden thunks
        .type returning_through_thunk, @function
returning_through_thunk:
        .cfi_startproc simple
        .cfi_personality PERSONALITY_IS_RELATIVE, unwinding_stub
        /* The frame is empty, but unwinders tell frames apart by their canonical addresses. */
        .cfi_def_cfa %rsp, 4
        .cfi_escape RULE_VALUE_OF_EXPRESSION, DWARF_RSP, 2, RSP_PLUS, 0
        /* The thunk's address is in the slot just popped, and its `push` leads to the destination. */
        .cfi_escape RULE_VALUE_OF_EXPRESSION, DWARF_RETURN_ADDRESS, 12, RSP_PLUS, MINUS_8, LOAD, \
                DUPLICATE, ADD_CONSTANT, 2, LOAD_BYTES, 4, ADD, ADD_CONSTANT, 6, LOAD
        nop /* unwinders look up the byte before a return address */
thunks:
        .set slot, 0
        .rept THUNK_COUNT
        pushq thunk_destinations+8*slot(%rip)
        .byte OPCODE_JUMP /* never the short form */
        .long 1f - . - 4
        .set slot, slot + 1
        .endr
        .cfi_endproc
        .size returning_through_thunk, . - returning_through_thunk

1:      pushq hook(%rip)
        jmp hook_entry_before

/* glibc keeps the pointer rotated and mixed with a secret of the thread's. */
function thunks_stack_pointer_of_jump
        mov JUMP_BUFFER_RSP(%rdi), %rax
        ror $POINTER_ROTATION, %rax
        xor %fs:POINTER_GUARD, %rax
        ret
end thunks_stack_pointer_of_jump

        .section .data.rel.ro, "aw"
        .balign 8
hook:   .quad returning_hook

        .section .note.GNU-stack, "", @progbits

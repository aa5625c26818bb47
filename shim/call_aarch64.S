/* Every hook takes the same instructions here, so a hardware counter can take them off. */
#include "shim/base/assembly.h"
#include "shim/call.h"

#define FRAME_SIZE (CALL_RETURN_ADDRESS + 8)
/* No hook has arguments on the stack here, so their slot keeps x8, which points at room for a large
 * result, and then x1, the upper half of a middling one. */
#define CALL_SPARE CALL_STACK_ARGUMENT

.macro pass_gate side
        mov x0, sp
        mov x1, \side
        bl hook_gate
.endm

/* The hook is in x9. Leaves the target in x16, through which a branch may enter any function. */
.macro enter_call
        sub sp, sp, FRAME_SIZE
        .cfi_adjust_cfa_offset FRAME_SIZE
        str x30, [sp, CALL_RETURN_ADDRESS]
        .cfi_rel_offset x30, CALL_RETURN_ADDRESS
        str x29, [sp, CALL_FRAME_POINTER]
        stp x8, x0, [sp, CALL_SPARE]
        stp x1, x2, [sp, CALL_ARGUMENT(1)]
        stp x3, x4, [sp, CALL_ARGUMENT(3)]
        stp x5, x6, [sp, CALL_ARGUMENT(5)]
        stp x7, x9, [sp, CALL_ARGUMENT(7)]
        pass_gate GATE_ENTER
        ldp x8, x0, [sp, CALL_SPARE]
        ldp x1, x2, [sp, CALL_ARGUMENT(1)]
        ldp x3, x4, [sp, CALL_ARGUMENT(3)]
        ldp x5, x6, [sp, CALL_ARGUMENT(5)]
        ldr x7, [sp, CALL_ARGUMENT(7)]
        ldr x16, [sp, CALL_TARGET]
.endm

.macro drop_call
        ldr x30, [sp, CALL_RETURN_ADDRESS]
        .cfi_restore x30
        add sp, sp, FRAME_SIZE
        .cfi_adjust_cfa_offset -FRAME_SIZE
.endm

        .text

function hook_entry
        enter_call
        blr x16
        .globl hook_return
        .hidden hook_return
hook_return:
        str x0, [sp, CALL_RESULT]
        str x1, [sp, CALL_SPARE]
        pass_gate GATE_LEAVE
        ldr x0, [sp, CALL_RESULT]
        ldr x1, [sp, CALL_SPARE]
        drop_call
        ret
end hook_entry

function hook_entry_without_return
        enter_call
        drop_call
        br x16
end hook_entry_without_return

function hook_nothing
        ret
end hook_nothing

function call_on_stack
        stp x29, x30, [sp, -16]!
        .cfi_adjust_cfa_offset 16
        .cfi_rel_offset x29, 0
        .cfi_rel_offset x30, 8
        mov x29, sp
        .cfi_def_cfa_register x29
        mov sp, x4
        blr x3
        mov sp, x29
        ldp x29, x30, [sp], 16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
end call_on_stack

        .section .note.GNU-stack, "", %progbits

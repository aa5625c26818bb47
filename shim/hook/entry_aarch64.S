/* The entry routines of hooks. Each is straight code whose legs are measured into entry_lengths, so
 * that they can be taken off a hardware counter's readings. */
#include "shim/common/assembly.h"
#include "shim/hook/call.h"

#define FRAME_SIZE (CALL_RETURN_ADDRESS + 8)
/* No hook has arguments on the stack here, so their slot keeps x8, which points at room for a large
 * result, and then x1, the upper half of a middling one. */
#define CALL_SPARE CALL_STACK_ARGUMENT
#define SCRATCH_SIZE 112

.macro begin_leg
        .set leg, .
.endm

.macro end_leg
        .set steps, (. - leg) / 4
        .pushsection .rodata
        .byte steps
        .popsection
        begin_leg
.endm

.macro move_stack operation, bytes, change
        \operation sp, sp, \bytes
        .cfi_adjust_cfa_offset \change
.endm

.macro call_shim side, call=0
        add x0, sp, \call
        mov x1, \side
        bl switch_to_shim
        end_leg
.endm

/* x16 and x17 are left out, since a linker's veneer may change them in any call. */
.macro for_scratch operation
        \operation x2, x3, [sp]
        \operation x4, x5, [sp, 16]
        \operation x6, x7, [sp, 32]
        \operation x8, x9, [sp, 48]
        \operation x10, x11, [sp, 64]
        \operation x12, x13, [sp, 80]
        \operation x14, x15, [sp, 96]
.endm

/* A compiler that sees both sides of a call may keep values in any register that the callee leaves
 * alone, so the entries for diverted functions change none. */
.macro call_shim_keeping_scratch side
        move_stack sub, SCRATCH_SIZE+16, SCRATCH_SIZE+16
        for_scratch stp
        str x18, [sp, SCRATCH_SIZE]
        call_shim \side, SCRATCH_SIZE+16
        for_scratch ldp
        ldr x18, [sp, SCRATCH_SIZE]
        move_stack add, SCRATCH_SIZE+16, -SCRATCH_SIZE-16
.endm

.macro begin_call hook
        begin_leg
        move_stack sub, FRAME_SIZE, FRAME_SIZE
        str x30, [sp, CALL_RETURN_ADDRESS]
        .cfi_rel_offset x30, CALL_RETURN_ADDRESS
        str x29, [sp, CALL_FRAME_POINTER]
        stp x8, x0, [sp, CALL_SPARE]
        stp x1, x2, [sp, CALL_ARGUMENT(1)]
        stp x3, x4, [sp, CALL_ARGUMENT(3)]
        stp x5, x6, [sp, CALL_ARGUMENT(5)]
        stp x7, \hook, [sp, CALL_ARGUMENT(7)]
.endm

/* Leaves the target in x16, through which a branch may enter any function. */
.macro load_arguments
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
        move_stack add, FRAME_SIZE, -FRAME_SIZE
.endm

.macro call_target
        load_arguments
        blr x16
        end_leg
        str x0, [sp, CALL_RESULT]
        str x1, [sp, CALL_SPARE]
.endm

.macro finish_call
        ldr x0, [sp, CALL_RESULT]
        ldr x1, [sp, CALL_SPARE]
        drop_call
        ret
        end_leg
.endm

.macro jump_to_target
        load_arguments
        drop_call
        br x16
        .rept 3
        end_leg
        .endr
.endm

        .section .rodata
        .globl entry_lengths
        .hidden entry_lengths
entry_lengths: /* in the order of enum hook_entry */

        .text

function hook_entry
        begin_call x9
        call_shim CALL_ENTER
        call_target
        call_shim CALL_LEAVE
        finish_call
end hook_entry

function hook_entry_without_return
        begin_call x9
        call_shim CALL_ENTER
        jump_to_target
end hook_entry_without_return

function hook_entry_around
        begin_call x17
        call_shim_keeping_scratch CALL_ENTER
        call_target
        call_shim_keeping_scratch CALL_LEAVE
        finish_call
end hook_entry_around

function hook_entry_before
        begin_call x17
        call_shim_keeping_scratch CALL_ENTER
        jump_to_target
end hook_entry_before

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
        mov sp, x3
        blr x2
        mov sp, x29
        ldp x29, x30, [sp], 16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
end call_on_stack

        .section .note.GNU-stack, "", %progbits

/* The entry routines of hooks. Each is straight code whose legs are measured into entry_lengths, so
 * that they can be taken off a hardware counter's readings. */
#include "shim/common/assembly.h"
#include "shim/hook/call.h"

#define FRAME_SIZE CALL_RETURN_ADDRESS

/* An instruction that counts towards the present leg. */
.macro step instruction:vararg
        \instruction
        .set steps, steps + 1
.endm

.macro end_leg
        .pushsection .rodata
        .byte steps
        .popsection
        .set steps, 0
.endm

.macro move_stack bytes
        step lea -(\bytes)(%rsp), %rsp
        .cfi_adjust_cfa_offset \bytes
.endm

/* The listed registers keep their values. */
.macro call_shim side, registers:vararg
        .set saved, 0
        .ifnb \registers
        .irp register, \registers
        step push %\register
        .cfi_adjust_cfa_offset 8
        .set saved, saved + 8
        .endr
        .endif
        step lea saved(%rsp), %rdi
        step mov $\side, %esi
        step call switch_to_shim
        end_leg
        .ifnb \registers
        .irp register, \registers
        .set saved, saved - 8
        step mov saved(%rsp), %\register
        .endr
        .irp register, \registers
        .set saved, saved + 8
        .endr
        move_stack -saved
        .endif
.endm

.macro store_arguments
        step mov %rdi, CALL_ARGUMENT(0)(%rsp)
        step mov %rsi, CALL_ARGUMENT(1)(%rsp)
        step mov %rdx, CALL_ARGUMENT(2)(%rsp)
        step mov %rcx, CALL_ARGUMENT(3)(%rsp)
        step mov %r8, CALL_ARGUMENT(4)(%rsp)
        step mov %r9, CALL_ARGUMENT(5)(%rsp)
        step mov %rbp, CALL_FRAME_POINTER(%rsp)
.endm

.macro copy_stack_argument
        step mov FRAME_SIZE+8(%rsp), %rdi
        step mov %rdi, CALL_STACK_ARGUMENT(%rsp)
.endm

.macro load_arguments
        step mov CALL_ARGUMENT(0)(%rsp), %rdi
        step mov CALL_ARGUMENT(1)(%rsp), %rsi
        step mov CALL_ARGUMENT(2)(%rsp), %rdx
        step mov CALL_ARGUMENT(3)(%rsp), %rcx
        step mov CALL_ARGUMENT(4)(%rsp), %r8
        step mov CALL_ARGUMENT(5)(%rsp), %r9
.endm

/* The stub has left the hook in rax. */
.macro begin_call
        move_stack FRAME_SIZE
        step mov %rax, CALL_HOOK(%rsp)
        store_arguments
.endm

/* The stub has pushed the hook. A compiler that sees both sides of a call may keep values in any
 * register that the callee leaves alone, so these entries change none. */
.macro begin_diverted_call
        .cfi_adjust_cfa_offset 8
        move_stack FRAME_SIZE-8
        store_arguments
        step mov FRAME_SIZE-8(%rsp), %rdi
        step mov %rdi, CALL_HOOK(%rsp)
.endm

.macro finish_call
        step mov CALL_RESULT(%rsp), %rax
        move_stack -FRAME_SIZE
        step ret
        end_leg
.endm

/* The target's slot is then within the red zone. */
.macro jump_to_target
        load_arguments
        move_stack -FRAME_SIZE
        step jmp *CALL_TARGET-FRAME_SIZE(%rsp)
        .rept 3
        end_leg
        .endr
.endm

        .section .rodata
        .globl entry_lengths
        .hidden entry_lengths
entry_lengths: /* in the order of enum hook_entry */

        .text
        .set steps, 0

function hook_entry
        begin_call
        copy_stack_argument
        call_shim CALL_ENTER
        load_arguments
        step xor %eax, %eax /* no vector arguments, for a variadic target */
        step call *CALL_TARGET(%rsp)
        end_leg
        step mov %rax, CALL_RESULT(%rsp)
        call_shim CALL_LEAVE
        finish_call
end hook_entry

function hook_entry_without_return
        begin_call
        call_shim CALL_ENTER
        jump_to_target
end hook_entry_without_return

function hook_entry_around
        begin_diverted_call
        copy_stack_argument
        call_shim CALL_ENTER, rax, r10, r11
        load_arguments
        step call *CALL_TARGET(%rsp)
        end_leg
        step mov %rax, CALL_RESULT(%rsp)
        call_shim CALL_LEAVE, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        finish_call
end hook_entry_around

function hook_entry_before
        begin_diverted_call
        call_shim CALL_ENTER, rax, r10, r11
        jump_to_target
end hook_entry_before

/* For functions of at most three arguments that follow the ABI, so rax and rcx are free. */
function hook_entry_counted
        .cfi_adjust_cfa_offset 8
        mov (%rsp), %rax
        mov HOOK_CALLS(%rax), %rcx
        cmpq $0, (%rcx)
        je hook_entry_before
        lock incq (%rcx)
        pop %rax
        .cfi_adjust_cfa_offset -8
        jmp *HOOK_REAL(%rax)
end hook_entry_counted

function hook_nothing
        ret
end hook_nothing

function call_on_stack
        push %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset rbp, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register rbp
        mov %rcx, %rsp
        call *%rdx
        leave
        .cfi_def_cfa rsp, 8
        ret
end call_on_stack

        .section .note.GNU-stack, "", @progbits

/* Every hook takes the same instructions here, so a hardware counter can take them off. */
#include "shim/base/assembly.h"
#include "shim/call.h"

#define FRAME_SIZE CALL_RETURN_ADDRESS

.macro pass_gate side
        mov %rsp, %rdi
        mov $\side, %esi
        call hook_gate
.endm

/* The hook is in rax. */
.macro enter_call
        sub $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset FRAME_SIZE
        mov %rax, CALL_HOOK(%rsp)
        mov %rdi, CALL_ARGUMENT(0)(%rsp)
        mov %rsi, CALL_ARGUMENT(1)(%rsp)
        mov %rdx, CALL_ARGUMENT(2)(%rsp)
        mov %rcx, CALL_ARGUMENT(3)(%rsp)
        mov %r8, CALL_ARGUMENT(4)(%rsp)
        mov %r9, CALL_ARGUMENT(5)(%rsp)
        mov %rbp, CALL_FRAME_POINTER(%rsp)
        mov FRAME_SIZE+8(%rsp), %rax
        mov %rax, CALL_STACK_ARGUMENT(%rsp)
        pass_gate GATE_ENTER
        mov CALL_ARGUMENT(0)(%rsp), %rdi
        mov CALL_ARGUMENT(1)(%rsp), %rsi
        mov CALL_ARGUMENT(2)(%rsp), %rdx
        mov CALL_ARGUMENT(3)(%rsp), %rcx
        mov CALL_ARGUMENT(4)(%rsp), %r8
        mov CALL_ARGUMENT(5)(%rsp), %r9
.endm

        .text

function hook_entry
        enter_call
        xor %eax, %eax /* no vector arguments, for a variadic target */
        call *CALL_TARGET(%rsp)
        .globl hook_return
        .hidden hook_return
hook_return:
        mov %rax, CALL_RESULT(%rsp)
        pass_gate GATE_LEAVE
        mov CALL_RESULT(%rsp), %rax
        add $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset -FRAME_SIZE
        ret
end hook_entry

function hook_entry_without_return
        enter_call
        mov CALL_TARGET(%rsp), %rax
        add $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset -FRAME_SIZE
        jmp *%rax
end hook_entry_without_return

function hook_nothing
        ret
end hook_nothing

function call_on_stack
        push %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset rbp, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register rbp
        mov %r8, %rsp
        call *%rcx
        leave
        .cfi_def_cfa rsp, 8
        ret
end call_on_stack

        .section .note.GNU-stack, "", @progbits

/* Routines that move a thread between the cache, the dispatcher and the kernel. None
 * writes to the program's stack
 * except where the program's own instruction would, and none changes the program's flags.
 *
 * A signal that finds a thread here is put off, unless it is within one of the ranges that
 * signals.c knows. Every path outside those ranges leads to a test of THREAD_SIGNALS_HELD. */
#include "shim/common/system.h"
#include "shim/translate/layout.h"

#include <sys/syscall.h>

#define SET_MASK 2
#define FLAGS_UNFIT_FOR_C 0x40400 /* alignment check and direction */

.macro label name
        .globl \name
        .hidden \name
\name:
.endm

.macro function name
        .balign 16
        .type \name, @function
        label \name
.endm

/* Uses rax, rcx, rdx, rsi, rdi and r9 to r11. */
.macro release_signals
        mov %gs:THREAD_SIGNALS_HELD, %rcx
        jrcxz 1f
        movq $0, %gs:THREAD_SIGNALS_HELD
        mov %gs:THREAD_SELF, %rsi
        lea THREAD_SIGNAL_MASK(%rsi), %rsi
        mov $0, %edx
        set_signal_mask
1:
.endm

.macro set_signal_mask
        mov $SYS_rt_sigprocmask, %eax
        mov $SET_MASK, %edi
        mov $8, %r10d
        lea .Lcalled\@(%rip), %r9
        lea SYSTEM_TAG_OFFSET(%r9), %r9d
        bswap %r9d /* with the next, a shift to the upper half that keeps the flags */
        bswap %r9
        syscall
.Lcalled\@:
.endm

/* With the target in r10, leaves in rcx the offset, in words of four bytes, of its place in the
 * second table. targets.c computes the same. */
.macro second_slot
        mov %r10d, %ecx
        bswap %ecx
        lea (%rcx,%rcx,8), %ecx
        lea (%rcx,%r10), %ecx
        lea (,%rcx,4), %ecx
        movzwl %cx, %ecx
.endm

/* Now and then a miss goes to the dispatcher, which moves its target to the first table. So the
 * targets that are used most end up there. */
.macro count_miss exhausted
        mov %rcx, %gs:THREAD_MISS_SITE
        mov %gs:THREAD_MISSES_LEFT, %rcx
        jrcxz \exhausted
        lea -1(%rcx), %rcx
        mov %rcx, %gs:THREAD_MISSES_LEFT
.endm

        .section .rodata
        .balign 8
all_signals:
        .quad -1

        .text

/* r10 holds the exit's number and r11 the count. */
function routine_exit
        movq $REASON_EXIT, %gs:THREAD_REASON
save_state:
        mov %r10, %gs:THREAD_DETAIL
        mov %r11, %gs:THREAD_COUNT
        mov %rax, %gs:THREAD_RAX
        mov %rcx, %gs:THREAD_RCX
        mov %rdx, %gs:THREAD_RDX
        mov %rbx, %gs:THREAD_RBX
        mov %rsp, %gs:THREAD_RSP
        mov %rbp, %gs:THREAD_RBP
        mov %rsi, %gs:THREAD_RSI
        mov %rdi, %gs:THREAD_RDI
        .irp number, 8, 9, 12, 13, 14, 15
        mov %r\number, %gs:THREAD_REGISTER(\number)
        .endr
        mov $1, %ebx /* the flags are still to be saved */
switch_stack:
        mov %gs:THREAD_ON_SIGNAL_STACK, %rcx
        jrcxz 1f
        lea all_signals(%rip), %rsi
        mov %gs:THREAD_SELF, %rdx
        lea THREAD_MASK_ON_ENTRY(%rdx), %rdx
        set_signal_mask
1:      mov %gs:THREAD_STACK_TOP, %rsp
        pushfq
        pop %rax
        test %ebx, %ebx
        jz 2f
        mov %rax, %gs:THREAD_FLAGS
2:      test $FLAGS_UNFIT_FOR_C, %eax
        jz 3f
        push $0
        popfq
3:      mov %gs:THREAD_SELF, %rdi
        call dispatch

function routine_dispatch
label routine_after_signal_return
        movq $REASON_CONTINUE, %gs:THREAD_REASON
        mov $0, %ebx
        jmp switch_stack

function routine_resume
        pushq %gs:THREAD_FLAGS
        popfq
        mov %gs:THREAD_RSP, %rsp
label range_saved_start
        release_signals
        mov %gs:THREAD_RAX, %rax
        mov %gs:THREAD_RCX, %rcx
        mov %gs:THREAD_RDX, %rdx
        mov %gs:THREAD_RBX, %rbx
        mov %gs:THREAD_RBP, %rbp
        mov %gs:THREAD_RSI, %rsi
        mov %gs:THREAD_RDI, %rdi
        .irp number, 8, 9, 12, 13, 14, 15
        mov %gs:THREAD_REGISTER(\number), %r\number
        .endr
        mov %gs:THREAD_COUNT, %r11
        mov %gs:THREAD_AHEAD, %r10
        lea (%r11,%r10), %r11
        jmp *%gs:THREAD_DESTINATION
label range_saved_end

function routine_touch
        mov %gs:THREAD_RSP, %rsp
label range_touch_start
        release_signals
        mov %gs:THREAD_DETAIL, %rax
        movzbl (%rax), %eax
label range_touch_end
        jmp routine_dispatch

function routine_system_call
        mov $0, %ecx
        mov %gs:THREAD_RSP, %rsp
label range_system_call_start
        release_signals
        mov %gs:THREAD_CALL_NUMBER, %rax
        mov %gs:THREAD_CALL_ARGUMENT(0), %rdi
        mov %gs:THREAD_CALL_ARGUMENT(1), %rsi
        mov %gs:THREAD_CALL_ARGUMENT(2), %rdx
        mov %gs:THREAD_CALL_ARGUMENT(3), %r10
        mov %gs:THREAD_CALL_ARGUMENT(4), %r8
        mov %gs:THREAD_CALL_ARGUMENT(5), %r9
        syscall
label range_system_call_done
        mov %rax, %gs:THREAD_CALL_RESULT
        movq $REASON_SYSTEM_CALL_DONE, %gs:THREAD_REASON
        mov $0, %ebx
        jmp switch_stack

/* The thread has called the served function, so the flags and caller-saved registers are dead. They
 * come back as zeros, since the program may store them where a conservative collector looks. */
function routine_serve
        cmpq $0, %gs:THREAD_ON_SIGNAL_STACK
        jne serve_in_dispatcher
        mov %r11, %gs:THREAD_COUNT
        mov %rsp, %gs:THREAD_RSP
        mov %gs:THREAD_STACK_TOP, %rsp
        mov %gs:THREAD_SELF, %rdx
        call dispatch_service
        .irp register, edx, esi, edi, r8d, r9d
        xor %\register, %\register
        .endr
        mov %rdx, %gs:THREAD_RCX
        mov %gs:THREAD_COUNT, %r11
        mov %gs:THREAD_RSP, %rax
        mov (%rax), %r10
        mov %rax, %rsp
/* r10 holds the return address, whose slot is still on the stack, and rcx is spilled. */
label range_returning_start
        cmpq $0, %gs:THREAD_SIGNALS_HELD
        jne return_in_dispatcher
        movzwl %r10w, %ecx
        mov %gs:THREAD_RETURNS+8(,%rcx,8), %rax
        mov %gs:THREAD_RETURNS(,%rcx,8), %rcx
        add %r10, %rcx
        jnz routine_return_miss
        mov %rax, (%rsp)
        ret
function routine_return_miss
        count_miss 2f
        second_slot
        mov %gs:THREAD_MORE_RETURNS(,%rcx,4), %rcx
        lea (%rcx,%r10), %rcx
        jrcxz 1f
2:      jmp return_in_dispatcher
1:      second_slot
        mov %gs:THREAD_MORE_RETURNS+8(,%rcx,4), %rcx
        mov %rcx, (%rsp)
        mov %gs:THREAD_RCX, %rcx
        ret
label range_returning_end
/* It leaves by `ret` all the same, to keep the CPU's stack of predicted returns in step. */
return_in_dispatcher:
        lea 1f(%rip), %rcx
        mov %rcx, (%rsp)
        ret
1:      mov %r10, -8(%rsp)
        mov %gs:THREAD_RCX, %rcx
        movq $REASON_RETURN, %gs:THREAD_REASON
        jmp save_state
serve_in_dispatcher:
        movq $REASON_SERVE, %gs:THREAD_REASON
        jmp save_state

/* r10 holds the target. rcx is spilled, and holds the lookup's offset in the cache. */
function routine_jump_miss
label range_jumping_start
        count_miss 2f
        second_slot
        mov %gs:THREAD_MORE_JUMPS(,%rcx,4), %rcx
        lea (%rcx,%r10), %rcx
        jrcxz 1f
2:      jmp range_jumping_end
1:      second_slot
        mov %gs:THREAD_MORE_JUMPS+8(,%rcx,4), %rcx
        mov %rcx, %gs:THREAD_DESTINATION
        mov %gs:THREAD_RCX, %rcx
        jmp *%gs:THREAD_DESTINATION
label range_jumping_end
        mov %gs:THREAD_RCX, %rcx
        movq $REASON_JUMP, %gs:THREAD_REASON
        jmp save_state

function routine_signal_return
        mov %rdi, %rsp
        mov $SYS_rt_sigreturn, %eax
        syscall
        ud2

/* iretq is the one instruction that loads the pc, the flags and the stack pointer together. */
function routine_go_native
        mov %ss, %eax
        push %rax
        pushq THREAD_RSP(%rdi)
        pushq THREAD_FLAGS(%rdi)
        mov %cs, %eax
        push %rax
        pushq THREAD_PC(%rdi)
        mov THREAD_RAX(%rdi), %rax
        mov THREAD_RCX(%rdi), %rcx
        mov THREAD_RDX(%rdi), %rdx
        mov THREAD_RBX(%rdi), %rbx
        mov THREAD_RBP(%rdi), %rbp
        mov THREAD_RSI(%rdi), %rsi
        .irp number, 8, 9, 10, 11, 12, 13, 14, 15
        mov THREAD_REGISTER(\number)(%rdi), %r\number
        .endr
        mov THREAD_RDI(%rdi), %rdi
        iretq

function routine_clone
        push %rbx
        push %r12
        push %r13
        mov %rsi, %rbx
        mov %rdx, %r12
        mov %rsp, %r13
        mov %rdi, %r11
        mov (%r11), %rax
        mov 8(%r11), %rdi
        mov 16(%r11), %rsi
        mov 24(%r11), %rdx
        mov 32(%r11), %r10
        mov 40(%r11), %r8
        mov 48(%r11), %r9
        syscall
        test %rax, %rax
        jz 1f
        pop %r13
        pop %r12
        pop %rbx
        ret
1:      mov %rsp, %rsi
        cmp %rsp, %r13
        cmove %rax, %rsi
        mov %rbx, %rdi
        mov THREAD_STACK_TOP(%rbx), %rsp
        call *%r12

function routine_exit_thread
        movl $0, (%rdi)
        mov %rsi, %rdi
        mov $SYS_exit, %eax
        syscall
        ud2

function translate_start
        push %rax
        call dispatch_prepare_first
        pop %rcx
        test %al, %al
        jnz 1f
        ret
1:      pop %r10
        mov $0, %r11d
        movq $REASON_JUMP, %gs:THREAD_REASON
        jmp save_state

        .section .note.GNU-stack, "", @progbits

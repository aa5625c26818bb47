/* Reading counters with rdpmc; see hardware.h. In assembly because the length of every path must be
 * known: `step` emits an instruction and counts it in .Lsteps.
 *
 * %rdi is the thread and %rsi its state. `events` is 1, or 2 with the interrupt event. */
#include "shim/common/assembly.h"
#include "shim/counter/hardware_layout.h"

#define MAIN_PAGE 4096
#define INTERRUPT_PAGE 8192
#define FAULT_HEAD (12288 + PERF_PAGE_DATA_HEAD)
#define MAIN_CAPTURE STATE_CAPTURES
#define INTERRUPT_CAPTURE (STATE_CAPTURES + CAPTURE_SIZE)

.macro step instruction:vararg
    \instruction
    .set .Lsteps, .Lsteps + 1
.endm

.macro counted_function name
    function \name
    .set .Lsteps, 0
.endm

/* Reads register %ecx into %edx:%eax, and notes in .Lread_at how many steps came before. */
.macro serialized_read serializer
    .ifc \serializer, cpuid
        step mov %rbx, %r11
        step mov %ecx, %r9d
        step xor %eax, %eax
        step cpuid
        step mov %r9d, %ecx
    .else
        .ifc \serializer, serialize
            step .byte 0x0f, 0x01, 0xe8
        .else
            step \serializer
        .endif
    .endif
    .set .Lread_at, .Lsteps
    step rdpmc
    .ifc \serializer, cpuid
        step mov %r11, %rbx
    .endif
.endm

/* Leaves the low half of the main register in %eax for one event, in %r8d for two. One comparison
 * with a guard shows that both the page's sequence number and half a register are as they were. The
 * interrupt register and the head of the ring of page faults are read last. Both only grow, so if
 * their sum stands, neither an interrupt nor a fault is in the other reading. */
.macro fast_read serializer, events, unarmed, changed
    step mov COUNTER_STATE(%rdi), %rsi
    step mov STATE_REGISTER_ID(%rsi), %rcx
    step jrcxz \unarmed
    serialized_read \serializer
    step shl $32, %rdx
    step xor MAIN_PAGE + PERF_PAGE_LOCK(%rsi), %rdx
    step xor STATE_GUARD(%rsi), %rdx
    .if \events == 2
        step mov %eax, %r8d
        step mov %rdx, %r9
        step mov STATE_INTERRUPT_REGISTER_ID(%rsi), %ecx
        step rdpmc
        step add FAULT_HEAD(%rsi), %eax
        step shl $32, %rax
        step xor INTERRUPT_PAGE + PERF_PAGE_LOCK(%rsi), %rax
        step xor STATE_INTERRUPT_GUARD(%rsi), %rax
        step or %r9, %rax
    .endif
    step jnz \changed
.endm

.macro copy_page page, capture
    step mov \page + PERF_PAGE_LOCK(%rsi), %rax
    step mov %rax, \capture + CAPTURE_SEQUENCE(%rsi)
    step mov \page + PERF_PAGE_OFFSET(%rsi), %rax
    step mov %rax, \capture + CAPTURE_OFFSET(%rsi)
    step mov \page + PERF_PAGE_TIME_ENABLED(%rsi), %rax
    step sub \page + PERF_PAGE_TIME_RUNNING(%rsi), %rax
    step mov %rax, \capture + CAPTURE_IDLE_TIME(%rsi)
.endm

.macro select capture, off_hardware
    step mov \capture + CAPTURE_INDEX(%rsi), %ecx
    step sub $1, %ecx
    step jc \off_hardware
.endm

.macro store_raw capture
    step mov %eax, \capture + CAPTURE_RAW(%rsi)
    step mov %edx, \capture + CAPTURE_RAW + 4(%rsi)
.endm

/* Makes %r8d non-zero if the page has changed since it was copied. */
.macro check_page page, capture
    step mov \page + PERF_PAGE_LOCK(%rsi), %eax
    step xor \capture + CAPTURE_SEQUENCE(%rsi), %eax
    step or %eax, %r8d
.endm

/* Returns how many of its instructions ran before the reading that it kept, or -1. Keeps %rdi. The
 * interrupts and page faults are read on both sides of the main register, so one between is seen. */
.macro define_capture name, serializer, events
counted_function \name
    step xor %r10d, %r10d
    .set .Lloop_start, .Lsteps
1:  copy_page MAIN_PAGE, MAIN_CAPTURE
    .if \events == 2
        copy_page INTERRUPT_PAGE, INTERRUPT_CAPTURE
        select INTERRUPT_CAPTURE, 2f
        step rdpmc
        step mov FAULT_HEAD(%rsi), %r8d
        step add %eax, %r8d
    .else
        step xor %r8d, %r8d
    .endif
    select MAIN_CAPTURE, 2f
    serialized_read \serializer
    store_raw MAIN_CAPTURE
    .if \events == 2
        select INTERRUPT_CAPTURE, 2f
        step rdpmc
        store_raw INTERRUPT_CAPTURE
        step mov FAULT_HEAD(%rsi), %rdx
        step mov %rdx, STATE_FAULT_HEAD(%rsi)
        step add %edx, %eax
        step xor %eax, %r8d
        check_page INTERRUPT_PAGE, INTERRUPT_CAPTURE
    .endif
    check_page MAIN_PAGE, MAIN_CAPTURE
    step jz 3f
    step inc %r10d
    step cmp $READ_ATTEMPTS, %r10d
    step jb 1b
2:  mov $-1, %rax
    ret
3:  imul $(.Lsteps - .Lloop_start), %r10d, %eax
    add $.Lread_at, %eax
    ret
end \name
.endm

.macro define_pause name, capture, serializer, events, low_half, whole
counted_function \name
    fast_read \serializer, \events, 1f, 2f
    sub COUNTER_RESUMED_AT(%rdi), \low_half
    add \whole, COUNTER_COUNT(%rdi)
    ret
1:  mov $-1, %rsi
    jmp hardware_finish_pause
2:  step call \capture
    test %rax, %rax
    js 1b
    lea (.Lsteps - .Lread_at)(%rax), %rsi
    jmp hardware_finish_pause
end \name
.endm

/* Whichever try succeeds, the same instructions follow its reading. */
.macro define_resume name, serializer, events, low_half
counted_function \name
    fast_read \serializer, \events, 1f, 1f
    mov \low_half, COUNTER_RESUMED_AT(%rdi)
    ret
1:  mov $-1, %r10d
2:  inc %r10d
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %r10d, 8(%rsp)
    mov %r10d, %esi
    call hardware_rearm
    mov (%rsp), %rdi
    mov 8(%rsp), %r10d
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %al, %al
    jz 3f
    fast_read \serializer, \events, 3f, 2b
    mov \low_half, COUNTER_RESUMED_AT(%rdi)
3:  ret
end \name
.endm

/* One struct hardware_reader. */
.macro define_reader name, serializer, events, low_half, whole
    .pushsection .text
    define_capture capture_\name, \serializer, \events
    define_pause pause_\name, capture_\name, \serializer, \events, \low_half, \whole
    define_resume resume_\name, \serializer, \events, \low_half
    .popsection
    .quad pause_\name, resume_\name, capture_\name
.endm

    .section .data.rel.ro, "aw"
    .p2align 3
    .globl hardware_readers
    .hidden hardware_readers
hardware_readers:
.irp serializer, lfence, cpuid, mfence, serialize
    define_reader one_\serializer, \serializer, 1, %eax, %rax
    define_reader two_\serializer, \serializer, 2, %r8d, %r8
.endr

    .text
function hardware_known_loop
1:  dec %rdi
    jnz 1b
    ret
end hardware_known_loop

    .section .note.GNU-stack, "", @progbits

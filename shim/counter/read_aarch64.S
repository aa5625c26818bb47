/* Reading counters with mrs; see hardware.h. In assembly because the length of every path must be
 * known. Instructions have one size, so the distance between two labels counts them.
 *
 * x0 is the thread, x1 its state and x3 the event's page. */
#include "shim/common/assembly.h"
#include "shim/counter/hardware_layout.h"
#include "shim/pmu/registers_aarch64.h"

#define STEPS(from, to) ((to - from) / 4)
#define CAPTURED(field) (STATE_CAPTURES + field)

    .text
.macro check_sequence changed
    ldr w5, [x3, PERF_PAGE_LOCK]
    cmp w5, w4
    b.ne \changed
.endm

/* The sequence number is checked first as well, since mrs is an illegal instruction on a core where
 * the thread has no event. */
.macro prepare_fast_read unarmed, changed
    ldr x1, [x0, COUNTER_STATE]
    ldp x2, x4, [x1, STATE_REGISTER_ID]
    cbz x2, \unarmed
    ldp x6, x3, [x1, STATE_MASK]
    check_sequence \changed
.endm

/* Returns how many instructions ran before it turned to the reading that it kept, or -1. Keeps x9
 * to x11. */
function capture_one
    ldr x3, [x1, STATE_PAGE]
    mov x7, 0
.Lcapture_loop:
    ldr x4, [x3, PERF_PAGE_LOCK]
    str x4, [x1, CAPTURED(CAPTURE_SEQUENCE)]
    ldr x5, [x3, PERF_PAGE_OFFSET]
    str x5, [x1, CAPTURED(CAPTURE_OFFSET)]
    ldp x5, x6, [x3, PERF_PAGE_TIME_ENABLED]
    sub x5, x5, x6
    str x5, [x1, CAPTURED(CAPTURE_IDLE_TIME)]
    lsr x2, x4, 32
    cbz x2, .Lcapture_failed
.Lcapture_read:
    read_register
    str x2, [x1, CAPTURED(CAPTURE_RAW)]
    ldr w5, [x3, PERF_PAGE_LOCK]
    cmp w5, w4
    b.eq .Lcapture_done
    add x7, x7, 1
    cmp x7, READ_ATTEMPTS
    b.lo .Lcapture_loop
.Lcapture_failed:
    mov x0, -1
    ret
.Lcapture_done:
    mov x5, STEPS(.Lcapture_loop, .Lcapture_failed) + STUB_STEPS
    mov x6, STEPS(capture_one, .Lcapture_read)
    madd x0, x7, x5, x6
    ret
end capture_one

function pause_one
    prepare_fast_read .Lpause_unarmed, .Lpause_changed_before
.Lpause_read:
    read_register
    check_sequence .Lpause_changed_after
.Lpause_checked:
    ldr x4, [x0, COUNTER_RESUMED_AT]
    ldr x5, [x0, COUNTER_COUNT]
    sub x2, x2, x4
    and x2, x2, x6
    add x5, x5, x2
    str x5, [x0, COUNTER_COUNT]
    ret
.Lpause_unarmed:
    mov x1, -1
    b hardware_finish_pause
    /* x9: the instructions from .Lpause_read to .Lpause_capture, these two included. */
.Lpause_changed_before:
    mov x9, 2
    b .Lpause_capture
.Lpause_changed_after:
    mov x9, STEPS(.Lpause_read, .Lpause_checked) + STUB_STEPS + 2
    b .Lpause_capture
.Lpause_capture:
    mov x10, x0
    mov x11, x30
    .cfi_register x30, x11
    bl capture_one
.Lpause_captured:
    mov x30, x11
    .cfi_restore x30
    add x9, x9, STEPS(.Lpause_capture, .Lpause_captured)
    cmp x0, 0
    add x9, x9, x0
    csel x1, x0, x9, lt
    mov x0, x10
    b hardware_finish_pause
end pause_one

function resume_one
    mov w9, -1
.Lresume_try:
    prepare_fast_read .Lresume_rearm, .Lresume_rearm
    read_register
    check_sequence .Lresume_rearm
    str x2, [x0, COUNTER_RESUMED_AT]
    ret
.Lresume_rearm:
    add w1, w9, 1
    stp x0, x1, [sp, -32]!
    .cfi_adjust_cfa_offset 32
    str x30, [sp, 16]
    .cfi_rel_offset x30, 16
    bl hardware_rearm
    tst w0, 0xff
    ldr x30, [sp, 16]
    .cfi_restore x30
    ldp x0, x9, [sp], 32
    .cfi_adjust_cfa_offset -32
    b.ne .Lresume_try
    ret
end resume_one

function hardware_known_loop
1:  subs x0, x0, 1
    b.ne 1b
    ret
end hardware_known_loop

    /* No counter subtracts a second event here. */
    .section .data.rel.ro, "aw"
    .p2align 3
    .globl hardware_readers
    .hidden hardware_readers
hardware_readers:
    .quad pause_one, resume_one, capture_one
    .quad 0, 0, 0

    .section .note.GNU-stack, "", %progbits

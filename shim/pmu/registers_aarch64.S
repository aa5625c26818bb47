#include "shim/common/assembly.h"
#include "shim/pmu/registers_aarch64.h"

.macro stub register
    .p2align STUB_SHIFT
    isb
    mrs x2, \register
    br x17
.endm

    .text
function register_stubs
.irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    stub pmevcntr\number\()_el0
.endr
    stub pmccntr_el0
end register_stubs

function perf_read_register
    add w2, w0, 1
    read_register
    mov x0, x2
    ret
end perf_read_register

    .section .note.GNU-stack, "", %progbits

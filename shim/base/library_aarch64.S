/* library_call; see library.h. A callee keeps only the low halves of eight vector registers. */
#include "shim/common/assembly.h"

#define VECTORS 32
#define FRAME_SIZE (VECTORS + 32 * 16)
#define STATUS 16

.macro for_vectors operation
        add x9, sp, VECTORS
        \operation {v0.2d-v3.2d}, [x9], 64
        \operation {v4.2d-v7.2d}, [x9], 64
        \operation {v8.2d-v11.2d}, [x9], 64
        \operation {v12.2d-v15.2d}, [x9], 64
        \operation {v16.2d-v19.2d}, [x9], 64
        \operation {v20.2d-v23.2d}, [x9], 64
        \operation {v24.2d-v27.2d}, [x9], 64
        \operation {v28.2d-v31.2d}, [x9]
.endm

        .arch armv8-a /* the compiler's flags have switched vector instructions off */
        .text

function library_call
        sub sp, sp, FRAME_SIZE
        .cfi_adjust_cfa_offset FRAME_SIZE
        str x30, [sp]
        .cfi_rel_offset x30, 0
        mrs x9, fpsr
        str x9, [sp, STATUS]
        for_vectors st1
        mov x16, x0
        mov x0, x1
        blr x16
        for_vectors ld1
        ldr x9, [sp, STATUS]
        msr fpsr, x9
        ldr x30, [sp]
        .cfi_restore x30
        add sp, sp, FRAME_SIZE
        .cfi_adjust_cfa_offset -FRAME_SIZE
        ret
end library_call

        .section .note.GNU-stack, "", %progbits

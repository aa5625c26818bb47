/* See entry.h. There is no translator here, so libdetshim.so is never executed. */
#include "shim/common/assembly.h"

        .text
function entry_jump
        mov sp, x1
        mov x16, x0
        mov x0, xzr
        mov x29, xzr
        mov x30, xzr
        br x16
end entry_jump

        .section .note.GNU-stack, "", %progbits

/* See soft.h. */
#include "shim/common/assembly.h"

/* More than the shim's start uses, and less than a launched program's stack has at first. */
#define WIPED_SIZE (96 << 10)

        .text
function soft_wipe_stack
        lea -WIPED_SIZE(%rsp), %rdi
        mov $WIPED_SIZE, %ecx
        xor %eax, %eax
        rep stosb
        .irp register, edx, esi, edi, r8d, r9d, r10d, r11d
        xor %\register, %\register
        .endr
        ret
end soft_wipe_stack

        .section .note.GNU-stack, "", @progbits

/* See entry.h. */
#include "shim/common/assembly.h"

        .text
function entry_jump
        mov %rsi, %rsp
        mov %rdi, -8(%rsp)
        .irp register, eax, ecx, edx, ebx, ebp, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
        xor %\register, %\register
        .endr
        jmp *-8(%rsp)
end entry_jump

function entry_point
        .cfi_undefined %rip
        call standalone_relocate
        mov %rsp, %rdi
        call start_standalone
end entry_point

        .section .note.GNU-stack, "", @progbits

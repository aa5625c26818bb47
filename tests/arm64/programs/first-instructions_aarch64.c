/* A function that starts with each kind of instruction that depends on where it is, for
 * DETSHIM_MARKERS to move. Each name ends in the number of instructions that its calls run in all.
 */
#include <stdint.h>

#define FUNCTION(name, body)                                                                       \
    uint64_t name(uint64_t argument);                                                              \
    __asm__(".text\n.balign 16\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" body   \
            "\n.size " #name ", . - " #name)

FUNCTION(first_ret_1, "ret");
FUNCTION(first_adr_3, "adr x0, 1f + 1; ldrb w0, [x0]; ret; 1: .word 0x1100");
FUNCTION(first_adrp_3, "adrp x0, 1f; ldr w0, [x0, :lo12:1f]; ret; 1: .word 0x22");
FUNCTION(first_literal_2, "ldrsw x0, 1f; ret; 1: .word -3");
FUNCTION(first_vector_3, "ldr q0, 1f; mov x0, v0.d[1]; ret; .balign 16; 1: .quad 0, 0x44");
FUNCTION(first_b_3, "b 1f; brk 0; 1: mov x0, 5; ret");
FUNCTION(first_cbz_7, "cbz x0, 1f; add x0, x0, 1; 1: add x0, x0, 1; ret");
FUNCTION(first_tbz_7, "tbz x0, 0, 1f; add x0, x0, 1; 1: add x0, x0, 1; ret");
FUNCTION(first_br_3, "br x0");
FUNCTION(first_signs_4, "hint 25; add x0, x0, 6; hint 29; ret");
FUNCTION(unmarked, "mov x0, 7; ret");

int main(void)
{
    return !(first_ret_1(9) == 9 && first_adr_3(0) == 0x11 && first_adrp_3(0) == 0x22 &&
             first_literal_2(0) == (uint64_t)-3 && first_vector_3(0) == 0x44 && first_b_3(0) == 5 &&
             first_cbz_7(0) == 1 && first_cbz_7(1) == 3 && first_tbz_7(2) == 3 &&
             first_tbz_7(3) == 5 && first_br_3((uintptr_t)unmarked) == 7 && first_signs_4(1) == 7);
}

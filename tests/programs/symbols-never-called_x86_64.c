/* Symbols that look like functions and that a marker must not harm: parts that are split off a
 * function and jumped to, and a function that its neighbour enters past the first instruction. */
#include "tests/hosts/host.h"

const char *marked_in_parts(const char *text);
int32_t marked_shared_body(int32_t value), neighbour(int32_t value);

#define FUNCTION(name, body)                                                                       \
    ".type " name ", @function\n" name ": " body "\n.size " name ", . - " name "\n"

__asm__(".text\n.balign 16\n" FUNCTION("marked_in_parts",
                                       "push %rdi; {disp32} jmp marked_in_parts.warm"));
__asm__(FUNCTION("marked_in_parts.warm", "{disp32} jmp marked_in_parts.cold.1"));
__asm__(FUNCTION("marked_in_parts.cold.1", "{disp32} jmp marked_in_parts.__part.2"));
__asm__(FUNCTION("marked_in_parts.__part.2", "pop %rax; nopl 256(%rax); ret"));
__asm__(FUNCTION("neighbour", "lea 1(%rdi), %rax; jmp marked_shared_body + 3"));
__asm__(FUNCTION("marked_shared_body", "mov %rdi, %rax; add $256, %eax; ret"));

int main(void)
{
    static const char text[] = "ok";
    CHECK(marked_shared_body(1) == 257 && neighbour(1) == 258 && marked_in_parts(text) == text);
    puts(text);
}

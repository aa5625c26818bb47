/* Points FS at nothing, runs instructions of kinds not run before and asks for random bytes, and
 * puts it back. The code in between uses no thread-local storage, so it must simply run. */
#include "tests/hosts/host.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

static inline __attribute__((always_inline)) long call(long number, long first, long second)
{
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(0)
                     : "rcx", "r11", "memory");
    return number;
}

long rotate_left(long value);
long rotate_right(long value);
__asm__(".text\nrotate_left: clc; mov %rdi, %rax; rcl $3, %rax; ret\n"
        "rotate_right: clc; mov %rdi, %rax; rcr $2, %rax; ret");

__attribute__((noinline, no_stack_protector)) static long
run_with_base(long base, long (*function)(long value), long value)
{
    long own = 0;
    long drawn = 0;
    call(SYS_arch_prctl, ARCH_GET_FS, (long)&own);
    call(SYS_arch_prctl, ARCH_SET_FS, base);
    value = function(value) + call(SYS_getrandom, (long)&drawn, 1);
    call(SYS_arch_prctl, ARCH_SET_FS, own);
    return value;
}

int main(void)
{
    CHECK(run_with_base(0, rotate_left, 1) == 9);
    CHECK(run_with_base(0x123456789000, rotate_right, 16) == 5);
    puts("ok");
}

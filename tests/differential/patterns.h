/* What random programs are made of. Branches land only between patterns. Operands:
 *
 *   @q @d @w @b  a register of 8, 4, 2 or 1 bytes    @Q  the same register throughout a pattern
 *   @h           a byte register without REX          @x @y @z  a vector register
 *   @r           RIP-relative memory                  @a  the same, aligned
 *   @m           that, or 8 bytes of the red zone     @n  the pattern's own lap counter
 *   @s @i @I     a 5-, 32- or 64-bit immediate        @c  a condition   @o  an operation
 *   @f @k        a later or an earlier pattern        @p  a function */
#ifndef TESTS_DIFFERENTIAL_PATTERNS_H
#define TESTS_DIFFERENTIAL_PATTERNS_H

#include <stdint.h>

static const char *const integer_patterns[] = {
    "@o @q, @q",
    "@o @d, @d",
    "@o @w, @w",
    "@o @b, @b",
    "@o @h, @h",
    "@o @m, @q",
    "@o @q, @m",
    "@o @m, @d",
    "@o @d, @m",
    "@o @m, @w",
    "@o @b, @m",
    "@o @r, @h",
    "@o @h, @r",
    "@o @i, @q",
    "@oq @i, @m",
    "@ow @s, @r",
    "@ob @s, @r",
    "movabs @I, @q",
    "movabs @I, @q",
    "crc32 @q, @q",
    "crc32q @m, @q",
    "test @q, @q",
    "and @i, @d",
    "testb @s, @r",
    "lea 7(@q, @q, 4), @q",
    "lea @r, @q",
    "lea @r, @d",
    "lea data(%eip), @q",
    "movzbl @h, %ecx",
    "movsbq @m, @q",
    "movslq @r, @q",
    "xchg @q, @q",
    "xchg @q, @m",
    "xchg @h, @r",
    "xadd @q, @m",
    "bswap @q",
    "lock add @q, @a",
    "lock cmpxchg @q, @a",
    "lock cmpxchg8b @a",
    "lock cmpxchg16b @a",
    "pushq @r; pop @q",
    "push @q; popq @r",
    "push %rsp; pop @q",
    "pushw @s; pop @w",
    "nopw @r",
    "prefetcht0 @r",
    "cqo",
    "pause",
    /* These read flags, or write only some, or none if their count is 0. */
    "set@c @b",
    "set@c @h",
    "set@c @m",
    "cmov@c @q, @q",
    "cmov@c @m, @d",
    "lahf",
    "sahf",
    "inc @q",
    "decl @m",
    "neg @d",
    "notq @m",
    "stc",
    "clc",
    "cmc",
    "rcl $1, @q",
    "rol $1, @d",
    "shl @s, @d",
    "sar %cl, @q",
    "shrl @s, @r",
    "and $0x40, %ecx; stc; shl %cl, @q",
    "shld @s, @q, @q",
    "bt @s, @q",
    "btcl @s, @r",
    /* These leave some undefined, so a comparison follows. */
    "imul @q, @q; seto @b; cmp @q, @q",
    "imul @i, @r, @q; cmp @q, @q",
    "mulq @m; setc @b; cmp @q, @q",
    "or $1, @Q; bsf @Q, @q; cmp @d, @d",
    "mov $0, %edx; orb $1, data(%rip); divq data(%rip); cmp @q, @q",
    "lea @r, %rsi; lea @r, %rdi; mov @s, %ecx; rep movsb",
    "lea @r, %rsi; lea @r, %rdi; mov @s, %ecx; repe cmpsb",
    "lea data+100(%rip), %rdi; mov @s, %ecx; std; jmp 1f; 1: rep stosw; cld",
    "lea @r, %rbx; and $31, %eax; xlat",
    "enter $16, $0; mov @q, (%rsp); leave",
    "call fold",
};

static const char *const branch_patterns[] = {
    "j@c @f",
    "j@c @f",
    "j@c @f",
    "cmp @q, @q; j@c @f",
    "test @s, @b; j@c @f; j@c @f",
    "jmp @f",
    "{disp32} j@c @f",
    "lea @f(%rip), @Q; jmp *@Q",
    "lea @f(%rip), @Q; mov @Q, -16(%rsp); jmp *-16(%rsp)",
    "lea @f(%rip), @Q; mov @Q, data(%rip); jmp *data(%rip)",
    "lea @f(%rip), %r10; lea @f(%rip), %r11; cmov@c %r10, %r11; jmp *%r11",
    "lea @f(%rip), @Q; mov @Q, -24(%rsp); mov $-3, %r10; mov %rsp, %r11; jmp *(%r11, %r10, 8)",
    "lea @f(%rip), @Q; push @Q; ret",
    "call 1f; 1: pop @q",
    "call 1f; jmp 2f; 1: ret; 2:",
    "push @q; push @q; call 1f; jmp 2f; 1: ret $16; 2:",
    "mov @s, %ecx; jrcxz 2f; 1: adc @q, %r11; loop 1b; 2:",
    "mov $5, %ecx; 1: test @s, @h; loope 1b",
    "mov $5, %ecx; 1: cmp @s, %cl; loopne 1b",
    "mov $20, %ecx; 1: lea 3(%rax), %rax; sub $1, %ecx; jne 1b",
    "mov $-9, %ecx; 1: add $1, %ecx; mov %rax, -8(%rsp); jnc 1b",
    "mov $-1, %eax; add %eax, %eax; mov $9, %ecx; 1: adc %rdx, %rax; dec %ecx; jne 1b",
    "jecxz 1f; jmp @f; 1:",
    /* Taken every second time, with all flags live. */
    "xchg %rcx, @n; loop 1f; mov $2, %ecx; xchg %rcx, @n; jmp 2f; 1: xchg %rcx, @n; jmp @k; 2:",
    "decq @n; jg @k; movq $2, @n",
};

static const char *const call_patterns[] = {
    "call @p",
    "call @p_stub",
    "call @p_stub",
    "call *@p_slot(%rip)",
    "lea @p(%rip), @Q; call *@Q",
    "lea @p(%rip), @Q; mov @Q, data(%rip); call *data(%rip)",
    "lea @p(%rip), @Q; mov @Q, -8(%rsp); call *-8(%rsp)",
    "lea @p(%rip), %rcx; lea @p(%rip), %r10; cmov@c %rcx, %r10; call *%r10",
};

/* The fault handler mixes the registers into the digest and goes on at `resume`. A system call is
 * getuid; it leaves the trap flag in r11 when single-stepped. */
static const char *const kernel_patterns[] = {
    "mov $102, %eax; syscall; mov @i, %r11",
    "lea 1f(%rip), @Q; mov @Q, resume(%rip); @o @q, @q; ud2; @o @q, @q; 1:",
    "lea 1f(%rip), @Q; mov @Q, resume(%rip); add forbidden(%rip), @q; 1: @o @q, @q",
    "lea 1f(%rip), @Q; mov @Q, resume(%rip); @o @q, @q; mov @q, forbidden(%rip); inc @q; 1:",
    ("lea 2f(%rip), @Q; mov @Q, resume(%rip); lea forbidden(%rip), %rsi;"
     "1: cmp %rax, %rbx; mov (%rsi), %eax; jne 1b; 2:"),
    "lea 1f(%rip), @Q; mov @Q, resume(%rip); call *forbidden(%rip); 1:",
    "lea 1f(%rip), @Q; mov @Q, resume(%rip); lea forbidden(%rip), @Q; jmp *@Q; 1:",
};

/* The x87 stack holds four values between patterns. */
static const char *const x87_and_sse_patterns[] = {
    "fiaddl @r",
    "fxch %st(2)",
    "fcmovb %st(1), %st",
    "fucomi %st(3), %st",
    "fsts @m",
    "fstp %st(0); fildl @m",
    "fld %st(1); fistpq @m",
    "fnstcw @r",
    "paddq @a, @x",
    "movdqu @r, @x",
    "movups @x, @r",
    "pshufd @s, @a, @x",
    "movq @q, @x",
    "movq @x, @q",
    "pinsrq $1, @m, @x",
    "pextrb @s, @x, @r",
    "ptest @x, @x",
    "ucomisd @m, @x",
    "cvtsi2sdq @m, @x",
    "pcmpestri $0, @a, @x",
    "pshufb @a, @x",
    "stmxcsr @r",
};

static const char *const vex_patterns[] = {
    "vpaddd @r, @y, @y",       "vpxor @y, @y, @y",
    "vmovdqu @y, @r",          "vpbroadcastq @m, @y",
    "vpermq @s, @r, @y",       "vpblendvb @y, @r, @y, @y",
    "vpmovmskb @y, @d",        "vptest @r, @y",
    "vextracti128 $1, @y, @r", "vpinsrd $2, @r, @x, @x",
    "vcvtsi2sdq @r, @x, @x",   "mulx @r, @q, @q",
    "shlx @q, @r, @q",         "rorx @s, @r, @q",
    "pdep @r, @q, @q",         "andn @r, @q, @q; cmp @q, @q",
};

static const char *const evex_patterns[] = {
    "vpaddd @r, @z, @z",      "vpaddq @a{1to8}, @z, @z{%k1}",
    "vmovdqu64 @z, @r{%k1}",  "vpternlogd @s, @r, @z, @z",
    "vpcmpd $1, @a, @z, %k1", "vpbroadcastq @q, @z",
    "kmovw @r, %k1",          "kmovw %k1, @d",
    "kortestw %k1, %k1",
};

#endif

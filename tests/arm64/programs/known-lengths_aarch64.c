/* Code whose length is known to the instruction, to check what the shim takes off for itself. The
 * plugin goes behind the shim in LD_PRELOAD. */
#ifdef PLUGIN

/* Seven instructions. */
__asm__(".globl valloc\n.type valloc, %function\nvalloc:\n"
        ".rept 5\nnop\n.endr\nmov x0, 0\nret\n");

#else

#include <dlfcn.h>

int main(void)
{
    void *const found_begin = dlsym(RTLD_DEFAULT, "detshim_begin");
    void *const found_end = dlsym(RTLD_DEFAULT, "detshim_end");
    void *const found_valloc = dlsym(RTLD_DEFAULT, "valloc");
    register void *begin __asm__("x19") = found_begin;
    register void *end __asm__("x20") = found_end;
    register void *allocate __asm__("x21") = found_valloc;
    register const char *name __asm__("x22") = "known";
    /* The gaps are 102 instructions up to valloc and 12 after it. */
    __asm__ volatile("mov x0, %3\nblr %0\n"
                     ".rept 100\nnop\n.endr\nmov x0, 1\nblr %2\n"
                     ".rept 10\nnop\n.endr\nmov x0, %3\nblr %1\n"
                     :
                     : "r"(begin), "r"(end), "r"(allocate), "r"(name)
                     : "x0", "x30", "memory");
    return 0;
}

#endif

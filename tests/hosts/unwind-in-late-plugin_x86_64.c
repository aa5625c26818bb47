/* A C program with no unwinder of its own loads a plugin (argv[1]) that brings in libgcc_s, and
 * cancels a thread inside it. The plugin's cleanup must run and the thread must end cancelled. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef PLUGIN
/* The frame names the C personality routine and has one landing pad, which sets *flag. */
__asm__(".text\n.globl guarded\n.type guarded, @function\nguarded: .cfi_startproc\n"
        ".cfi_personality 0x9b, .Lpersonality\n.cfi_lsda 0x1b, .Ltable\n"
        ".Lstart: push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\nmov %rdi, %rbx\n"
        ".Lcall: call *%rsi\n.Ldone: .cfi_remember_state\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"
        ".Lpad: .cfi_restore_state\nmovl $1, (%rbx)\nmov %rax, %rdi\ncall _Unwind_Resume@PLT\n"
        ".cfi_endproc\n.section .gcc_except_table, \"a\"\n.Ltable: .byte 0xff, 0xff, 1, 4\n"
        ".uleb128 .Lcall - .Lstart, .Ldone - .Lcall, .Lpad - .Lstart, 0\n"
        ".data\n.balign 8\n.Lpersonality: .quad __gcc_personality_v0\n.text");
#else
static void (*guarded)(int *flag, void (*function)(void));
static void cancel_self(void)
{
    void *volatile block = malloc(64);
    free(block);
    pthread_cancel(pthread_self());
    pthread_testcancel();
}
static void *body(void *flag)
{
    return guarded(flag, cancel_self), NULL;
}

int main(int argc, char **argv)
{
    int cleaned = 0;
    pthread_t thread;
    void *result, *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    CHECK(plugin && (guarded = dlsym(plugin, "guarded")));
    CHECK(!pthread_create(&thread, NULL, body, &cleaned) && !pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED && cleaned == 1);
    puts("ok");
}
#endif

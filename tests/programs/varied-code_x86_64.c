/* Regions of many kinds of code, for comparison with single-stepping. argv[1] is this file built as
 * a plugin. Library routines take different paths at different alignments, so everything runs on
 * stacks whose place does not depend on the size of the environment. */
#include "tests/hosts/code.h"
#include "tests/oracles/region.h"

#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#ifdef PLUGIN
void in_plugin(void);
void in_plugin(void)
{
    churn(7);
}
#else
void known_length(void), live_flags(void), loops(void), popping_return(void),
    repeated_strings(void), undefined_in_block(void);

__asm__(".data\nbuffer: .zero 1024\n.text\n"
        /* 1 + 3 * 100 + 3 more instructions than an empty function. */
        "known_length: mov $100, %eax; 1: nop; dec %eax; jnz 1b; mov $9, %ecx; mov %rsp, %rsi\n"
        "rep lodsb; ret\n"
        "live_flags: mov $50, %edx; 1: lea 2f(%rip), %r11; test $3, %dl; jmp *%r11\n"
        "2: jz 3f; stc; call 4f; jc 3f; ud2; 3: dec %edx; call 4f; jnz 1b; 4: ret\n"
        "loops: mov $40, %ecx; 1: loop 1b; jrcxz 2f; ud2; 2: mov $30, %ecx\n"
        "3: cmp $12, %ecx; loopne 3b; 4: cmp %eax, %eax; loope 4b; ret\n"
        "popping_return: push %rax; push %rax; call 1f; ret; 1: ret $16\n"
        "repeated_strings: lea buffer(%rip), %rdi; mov $300, %ecx; mov $1, %al; rep stosb\n"
        "rep stosb; lea buffer(%rip), %rsi; mov $20, %ecx; rep movsq\n"
        "mov $500, %ecx; repe cmpsb; mov $0, %al; repne scasb; ret\n"
        "undefined_in_block: nop; nop; add $1, %eax; ud2; nop; cmp %eax, %eax; nop; ret\n");

static _Alignas(PAGE) char text[PAGE], stack[1 << 18];
static volatile double sum;
static jmp_buf back;
static uint8_t *page;
static char **arguments;

static void formatting(void)
{
    char *end;
    snprintf(text, sizeof text, "%.12g %-8s|%08x %lld %a", 2.0 / 3, "left", 77U, -(1LL << 40), 0.1);
    sum = strtod(text, &end);
}

static int compare_bytes(const void *left, const void *right)
{
    return *(const char *)left - *(const char *)right;
}

static void strings(void)
{
    for (size_t length = 1; length < 900; length *= 3) {
        memset(text + 100, 'a', length);
        memmove(text + 103, text + 90, length);
        sum += (double)strlen(text + 100) + (double)strspn(text, "0.6") + !strstr(text, "left|");
    }
    qsort(text, 20, 1, compare_bytes);
}

static void mathematics(void)
{
    for (volatile int i = 1; i < 6; i++)
        sum = sin(i * 1e5) + pow(1.5, i) + log(i) + cbrt(i) + (double)expl(i) + tgamma(i + 0.5);
}

static void jump_back(int depth)
{
    if (!depth)
        longjmp(back, 1);
    if (depth > 0)
        jump_back(depth - 1);
}

static void long_jumps(void)
{
    for (volatile int i = 0; i < 5; i++)
        if (!setjmp(back))
            jump_back(i);
}

static void system_calls(void)
{
    int ends[2];
    CHECK(!pipe(ends) && write(ends[1], "x", 1) == 1 && read(ends[0], text, 1) == 1);
    CHECK(!close(ends[0]) && !close(ends[1]) && close(-1));
    CHECK(!munmap(map_anonymous(PAGE, RUNNABLE), PAGE) && syscall(100000) == -1);
}

static void allocation(void)
{
    void *volatile blocks[9] = {
        malloc(40), calloc(3, 700), memalign(256, 10), aligned_alloc(64, 64),
        valloc(1),  pvalloc(1),     malloc(1 << 20),   strdup("libc's own call")};
    blocks[0] = reallocarray(realloc(blocks[0], 5000), 3, 5000);
    CHECK(!posix_memalign((void **)&blocks[8], 128, 100));
    for (size_t i = 0; i < ARRAY_LENGTH(blocks); i++)
        free(blocks[i]);
    churn(20);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    if (number == SIGILL)
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
    else if (number == SIGSEGV)
        mprotect(page, PAGE, WRITABLE);
    else if (number == SIGUSR2)
        longjmp(back, 1);
    churn(1);
}

static void signals(void)
{
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_NODEFER};
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR2, &action, NULL));
    CHECK(!sigaction(SIGILL, &action, NULL) && !sigaction(SIGSEGV, &action, NULL));
    raise(SIGUSR1);
    if (!setjmp(back))
        raise(SIGUSR2);
}

static void retried_fault(void)
{
    page = map_anonymous(PAGE, PROT_NONE);
    sum += ++*(volatile uint8_t *)page;
}

static void generated_code(void)
{
    CHECK(!mprotect(page, PAGE, WRITABLE | RUNNABLE));
    for (int i = 0; i < 5; i++)
        emit(page, i), CHECK(run(page, 0) == i);
}

static void *in_thread(void *unused)
{
    free(strdup("an arena's set-up depends on where it lands"));
    measure("thread", allocation);
    return unused;
}

static void around_bare_vfork(void)
{
    if (!vfork())
        _exit(0);
}

static void in_descendants(void)
{
    pthread_t thread;
    pid_t child;
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
    if (!(child = fork()))
        measure("fork", formatting), _exit(0);
    CHECK(wait_for(child) == 0);
    if (!(child = vfork()))
        _exit(execl(arguments[0], arguments[0], (char *)NULL));
    CHECK(wait_for(child) == 0);
    measure("after-vfork", around_bare_vfork);
}

static void in_first_image(void)
{
    measure("empty", do_nothing);
    measure("known-length", known_length);
    measure("first-allocation", allocation);
    measure("allocation", allocation);
    measure("formatting", formatting);
    measure("strings", strings);
    measure("mathematics", mathematics);
    measure("longjmp", long_jumps);
    measure("live-flags", live_flags);
    measure("loop", loops);
    measure("ret-n", popping_return);
    measure("rep", repeated_strings);
    measure("system-calls", system_calls);
    measure("signals", signals);
    measure("skipped-fault", undefined_in_block);
    measure("retried-fault", retried_fault);
    measure("generated-code", generated_code);
    in_descendants();
    for (int i = 0; i < 2; i++) {
        void *const plugin = dlopen(arguments[1], RTLD_NOW);
        CHECK(plugin);
        churn(7); /* the loader's own use of the heap depends on the modules that it has */
        measure(i ? "reloaded-plugin" : "plugin", (void (*)(void))dlsym(plugin, "in_plugin"));
        CHECK(!dlclose(plugin));
    }
}

static void after_exec(void)
{
    measure("exec", allocation);
}

int main(int argc, char **argv)
{
    ucontext_t caller, callee;
    arguments = argv;
    CHECK(!getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, argc > 1 ? in_first_image : after_exec, 0);
    CHECK(!swapcontext(&caller, &callee));
    printf("%a\n", sum);
}
#endif

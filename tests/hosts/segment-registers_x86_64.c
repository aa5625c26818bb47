/* Uses GS in every way, each in a child of its own: arch_prctl, wrgsbase, selector loads and
 * GS-relative operands, in threads and handlers too. Also points FS elsewhere for a while. */
#include "tests/hosts/host.h"

#include <asm/prctl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

enum { HAS_BASE_INSTRUCTIONS = 2 };

static uintptr_t area[2] = {1234};
static volatile uintptr_t seen_in_handler;

static uintptr_t base(void)
{
    uintptr_t value = 1;
    CHECK(!syscall(SYS_arch_prctl, ARCH_GET_GS, &value));
    return value;
}

static uintptr_t load(const void *offset)
{
    uintptr_t value;
    __asm__ volatile("mov %%gs:(%1), %0" : "=r"(value) : "r"(offset) : "memory");
    return value;
}

static void on_signal(int number)
{
    (void)number;
    seen_in_handler = load(NULL);
}

static void *check_area(void *unused)
{
    churn(100);
    CHECK(base() == (uintptr_t)area && load(NULL) == 1234);
    return unused;
}

static void starts_at_zero(void)
{
    CHECK(base() == 0 && load(area) == 1234);
}

static void set_by_system_call(void)
{
    pthread_t thread;
    uintptr_t result;
    CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, area));
    check_area(NULL);
    CHECK(!pthread_create(&thread, NULL, check_area, NULL) && !pthread_join(thread, NULL));
    CHECK(signal(SIGUSR1, on_signal) != SIG_ERR && !raise(SIGUSR1) && seen_in_handler == 1234);
    __asm__ volatile("lea 1f(%%rip), %0; mov %0, %%gs:8; jmp *%%gs:8; ud2; 1:"
                     : "=r"(result)
                     :
                     : "memory");
    CHECK(area[1] == result);
}

static void set_by_instruction(void)
{
    uintptr_t before, after;
    if (!(getauxval(AT_HWCAP2) & HAS_BASE_INSTRUCTIONS))
        return;
    __asm__ volatile("rdgsbase %0; wrgsbase %2; rdgsbase %1"
                     : "=&r"(before), "=&r"(after)
                     : "r"(area));
    CHECK(before == 0 && after == (uintptr_t)area);
    check_area(NULL);
}

static void pop_selector(void)
{
    __asm__ volatile("sub $128, %%rsp; push %%gs; pop %%gs; add $128, %%rsp" : : : "cc");
    churn(100);
    starts_at_zero();
}

static void move_selector(void)
{
    uint32_t written, read;
    __asm__ volatile("mov %%ss, %0; mov %0, %%gs; mov %%gs, %1" : "=&r"(written), "=r"(read));
    churn(100);
    CHECK(read == written && load(area) == 1234);
}

static void borrow_thread_pointer(void)
{
    uintptr_t value;
    __asm__ volatile("mov %%fs:0, %%r8; mov %1, %%eax; mov %3, %%rsi; syscall\n"
                     "lea 1f(%%rip), %%rax; jmp *%%rax; 1: mov %%fs:0, %0\n"
                     "mov %1, %%eax; mov %%r8, %%rsi; syscall"
                     : "=&b"(value)
                     : "i"(SYS_arch_prctl), "D"(ARCH_SET_FS), "d"(area)
                     : "rax", "rcx", "rsi", "r8", "r11", "memory");
    churn(100);
    CHECK(value == 1234);
}

int main(void)
{
    void (*const uses[])(void) = {starts_at_zero, set_by_system_call, set_by_instruction,
                                  pop_selector,   move_selector,      borrow_thread_pointer};
    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++) {
        const pid_t child = fork();
        if (!child)
            uses[i](), exit(0);
        if (wait_for(child))
            errx(1, "use %zu failed", i);
    }
    puts("ok");
}

/* A far return, a far call and iretq, each in a thread of its own. They must work, and so must
 * the allocation, signals, threads and children that follow them. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

typedef int32_t piece(void);
piece far_return, interrupt_return, far_call;
extern const char far_call_end[];

/* far_call has a 32-bit offset, so it runs from a copy in low memory. */
__asm__(".text\n"
        "far_return: mov %cs, %eax; push %rax; lea 1f(%rip), %rax; push %rax; lretq\n"
        "interrupt_return: mov %rsp, %rcx; mov %ss, %eax; push %rax; push %rcx; pushf\n"
        "mov %cs, %eax; push %rax; lea 1f(%rip), %rax; push %rax; iretq\n"
        "far_call: lea 2f(%rip), %eax; mov %eax, -32(%rsp); mov %cs, -28(%rsp); lcall *-32(%rsp)\n"
        "1: mov $1, %eax; ret; 2: lretl\n"
        "far_call_end:");

static volatile sig_atomic_t signals;

static void on_signal(int number)
{
    (void)number;
    signals++;
}

static void *allocate(void *unused)
{
    churn(100);
    return unused;
}

static void *transfer_and_go_on(void *transfer)
{
    pthread_t thread;
    CHECK(((piece *)transfer)() == 1 && !raise(SIGUSR1));
    churn(100);
    CHECK(!pthread_create(&thread, NULL, allocate, NULL) && !pthread_join(thread, NULL));
    const pid_t child = fork();
    if (!child)
        churn(100), _exit(execl("/bin/sh", "sh", "-c", ":", (char *)NULL));
    CHECK(wait_for(child) == 0 && signal(SIGUSR1, on_signal) == on_signal);
    return NULL;
}

int main(void)
{
    void *const low = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    CHECK(low != MAP_FAILED);
    memcpy(low, (const void *)far_call, (size_t)(far_call_end - (const char *)far_call));
    void *const transfers[] = {(void *)far_return, (void *)interrupt_return, low};
    signal(SIGUSR1, on_signal);
    for (size_t i = 0; i < ARRAY_LENGTH(transfers); i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, transfer_and_go_on, transfers[i]));
        CHECK(!pthread_join(thread, NULL) && !raise(SIGUSR1));
    }
    CHECK(signals == 6);
    puts("ok");
}

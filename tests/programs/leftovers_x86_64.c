/* Prints what a conservative collector could find after the shim has been at work: the words below
 * the stack pointer, and the registers that a call may change. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { REGISTERS = 8, STACK_WORDS = 8192 };

static uint64_t found[REGISTERS + STACK_WORDS] __attribute__((used));

/* Calls the function, and fills `found` without touching the stack. */
void call_and_look(void (*function)(void));
__asm__("call_and_look:\n"
        "push %rbx\n"
        "call *%rdi\n"
        "lea found(%rip), %rbx\n"
        ".irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        "mov %\\register, (%rbx)\n"
        "add $8, %rbx\n"
        ".endr\n"
        "mov %rbx, %rdi\n"
        "lea -8 * 8192(%rsp), %rsi\n"
        "mov $8192, %ecx\n"
        "rep movsq\n"
        "pop %rbx\n"
        "ret");

static void show(const char *name, void (*function)(void))
{
    call_and_look(function);
    for (size_t i = 0; i < REGISTERS + STACK_WORDS; i++)
        if (found[i])
            printf("%s %zu %lx\n", name, i, found[i]);
}

static void do_nothing(void)
{
}

static void allocate(void)
{
    void *volatile block = malloc(100);
    free(block);
}

static void read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
}

static void draw(void)
{
    uint64_t word = 0;
    if (getrandom(&word, sizeof word, 0) < 0)
        abort();
}

static void ignore(int number)
{
    (void)number;
}

/* `raise` would leave the thread's real id, which libc keeps. */
static void take_signal(void)
{
    kill(getpid(), SIGUSR1);
}

static void *show_thread(void *unused)
{
    show("thread", allocate);
    return unused;
}

int main(void)
{
    static char buffer[BUFSIZ];
    pthread_t thread;
    /* Otherwise libc leaves the output file's own times on the stack. */
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    show("start", do_nothing);
    signal(SIGUSR1, ignore);
    for (int32_t round = 0; round < 2; round++) {
        show("allocation", allocate);
        show("clock", read_clock);
        show("draw", draw);
        show("signal", take_signal);
    }
    return pthread_create(&thread, NULL, show_thread, NULL) || pthread_join(thread, NULL);
}

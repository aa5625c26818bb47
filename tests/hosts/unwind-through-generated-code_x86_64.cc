/* Registers unwind rules for generated code, as a JIT compiler does, then throws and exits a thread
 * through it. libgcc allocates while it holds the lock on those rules. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/mman.h>

extern "C" void __register_frame(void *rules);
extern "C" void __deregister_frame(void *rules);
extern "C" const char image[], image_rules[], image_end[];

/* A function that calls its argument, and its .eh_frame, all position-independent. */
__asm__(".section .rodata\n.balign 8\n"
        "image: push %rbx; call *%rdi; pop %rbx; ret\n"
        "0: .balign 8\n"
        "image_rules: .long 2f - 1f\n"
        "1: .long 0; .byte 1; .asciz \"zR\"; .byte 1, 0x78, 16, 1, 0x1b\n"
        "   .byte 0x0c, 7, 8, 0x90, 1; .balign 8, 0\n" /* CFA = rsp + 8, with rip below it */
        "2: .long 4f - 3f\n"
        "3: .long 3b - image_rules, image - ., 0b - image; .byte 0\n"
        "   .byte 0x41, 0x0e, 16, 0x83, 2; .balign 8, 0\n" /* after the push */
        "4: .long 0\n"
        "image_end: .text");

static void (*generated)(void (*)());
static int destroyed;

struct Guard {
    ~Guard()
    {
        churn(2);
        destroyed++;
    }
};

static void *call_through(void *callee)
{
    const Guard guard;
    generated(reinterpret_cast<void (*)()>(callee));
    return nullptr;
}

static void throw_number()
{
    churn(2);
    throw 5;
}

static void exit_thread()
{
    churn(2);
    pthread_exit(&destroyed);
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 10; i++) {
        void *const page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(page != MAP_FAILED);
        char *const code = static_cast<char *>(page) + 8 * i;
        memcpy(code, image, static_cast<size_t>(image_end - image));
        generated = reinterpret_cast<void (*)(void (*)())>(code);
        __register_frame(code + (image_rules - image));
        try {
            call_through(reinterpret_cast<void *>(throw_number));
        } catch (int number) {
            caught += number == 5;
        }
        pthread_t thread;
        void *result;
        CHECK(
            !pthread_create(&thread, nullptr, call_through, reinterpret_cast<void *>(exit_thread)));
        CHECK(!pthread_join(thread, &result) && result == &destroyed);
        __deregister_frame(code + (image_rules - image));
        CHECK(!munmap(page, 4096));
    }
    CHECK(caught == 10 && destroyed == 20);
    puts("ok");
}

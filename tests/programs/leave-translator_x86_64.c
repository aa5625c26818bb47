/* Makes a far return on a second thread, between two regions and two sets of allocations. */
#include "include/detshim.h"
#include "tests/hosts/host.h"

#include <pthread.h>

void far_return(void);
__asm__(".text\n.type far_return, @function\n"
        "far_return: mov %cs, %eax; push %rax; lea 1f(%rip), %rax; push %rax; lretq; 1: ret\n"
        ".size far_return, . - far_return");

static void allocate_in(const char *region)
{
    detshim_begin(region);
    for (int i = 0; i < 10; i++) {
        void *volatile block = malloc(777);
        free(block);
    }
    detshim_end(region);
}

static void *leave(void *unused)
{
    allocate_in("before");
    far_return();
    allocate_in("after");
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, leave, NULL) && !pthread_join(thread, NULL));
    allocate_in("other-thread");
    puts("went on");
}

/* Coroutines on small guarded stacks allocate, and are resumed by a different thread each time,
 * after the one before has ended. Their stacks are unmapped when they finish. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { COROUTINES = 4, ROUNDS = 20, STACK_SIZE = 8192, MAPPING_SIZE = 1 << 17 };

static ucontext_t scheduler, coroutines[COROUTINES];
static int finished;

static void descend(int index, int depth)
{
    int *volatile kept = malloc(sizeof *kept);
    *kept = depth;
    churn(20);
    if (depth < ROUNDS) {
        CHECK(!swapcontext(&coroutines[index], &scheduler));
        descend(index, depth + 1);
    }
    CHECK(*kept == depth);
    free(kept);
    finished += depth == 1;
}

static void *resume_all(void *unused)
{
    for (volatile int i = 0; i < COROUTINES; i++)
        CHECK(!swapcontext(&scheduler, &coroutines[i]));
    churn(20);
    return unused;
}

static void create(int index, char *stack)
{
    ucontext_t *const coroutine = &coroutines[index];
    CHECK(!mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) && !getcontext(coroutine));
    coroutine->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine->uc_link = &scheduler;
    makecontext(coroutine, (void (*)(void))descend, 2, index, 1);
}

int main(void)
{
    const size_t size = (COROUTINES + 1) * MAPPING_SIZE;
    char *stacks = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < COROUTINES; i++)
        create(i, stacks + (i + 1) * MAPPING_SIZE);
    resume_all(NULL);
    for (int round = 1; round < ROUNDS; round++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, resume_all, NULL) && !pthread_join(thread, NULL));
    }
    CHECK(finished == COROUTINES && !munmap(stacks, size));
    churn(100);
    puts("ok");
}

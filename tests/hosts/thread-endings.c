/* Threads end holding a robust mutex, by a bare exit system call, and on a stack that is unmapped
 * as soon as they are joined. Hundreds are then alive at once, and one creation fails. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { CROWD = 300, STACK_SIZE = 1 << 18 };

static pthread_mutex_t robust;
static pthread_barrier_t all_alive;

static void *die_holding_lock(void *bare_exit)
{
    churn(10);
    CHECK(!pthread_mutex_lock(&robust));
    if (bare_exit)
        syscall(SYS_exit, 0);
    return NULL;
}

static void *meet(void *unused)
{
    churn(10);
    pthread_barrier_wait(&all_alive);
    churn(10);
    return unused;
}

static void check_death_on_own_stack(void *bare_exit)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, stack, STACK_SIZE));
    CHECK(!pthread_create(&thread, &attributes, die_holding_lock, bare_exit));
    CHECK(!pthread_join(thread, NULL) && !munmap(stack, STACK_SIZE));
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && !pthread_mutex_consistent(&robust));
    CHECK(!pthread_mutex_unlock(&robust));
}

int main(void)
{
    pthread_mutexattr_t kind;
    pthread_attr_t attributes;
    pthread_t threads[CROWD];
    CHECK(!pthread_mutexattr_init(&kind) &&
          !pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST));
    CHECK(!pthread_mutex_init(&robust, &kind));
    for (int i = 0; i < 20; i++)
        check_death_on_own_stack(i % 2 ? &robust : NULL);

    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1UL << 60));
    CHECK(pthread_create(threads, &attributes, meet, NULL) != 0);
    CHECK(!pthread_attr_setstacksize(&attributes, STACK_SIZE));
    CHECK(!pthread_barrier_init(&all_alive, NULL, CROWD));
    for (int i = 0; i < CROWD; i++)
        CHECK(!pthread_create(&threads[i], &attributes, meet, NULL));
    for (int i = 0; i < CROWD; i++)
        CHECK(!pthread_join(threads[i], NULL));
    puts("ok");
}

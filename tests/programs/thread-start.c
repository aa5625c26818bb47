/* Prints how many of 20 new threads had done their first work when pthread_create returned. Then
 * starts one that never blocks until its creator goes on. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_int started, released;
static sem_t go_on;

static void *work(void *then_block)
{
    churn(200);
    started++;
    if (then_block)
        sem_wait(&go_on);
    return NULL;
}

static void *spin(void *unused)
{
    while (!released)
        continue;
    return unused;
}

int main(void)
{
    pthread_t thread;
    int in_time = 0;
    CHECK(!sem_init(&go_on, 0, 0));
    for (int i = 0; i < 20; i++) {
        CHECK(!pthread_create(&thread, NULL, work, i % 2 ? &go_on : NULL));
        in_time += started == i + 1;
        CHECK((i % 2 == 0 || !sem_post(&go_on)) && !pthread_join(thread, NULL));
    }
    CHECK(!pthread_create(&thread, NULL, spin, NULL));
    released = 1;
    CHECK(!pthread_join(thread, NULL));
    printf("%d\n", in_time);
}

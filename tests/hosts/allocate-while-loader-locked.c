/* One thread waits inside a dl_iterate_phdr callback until another has allocated from a new call
 * site. Allocation must not need the loader's lock, or the two threads block each other. */
#include "tests/hosts/host.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

static sem_t inside, allocated;
static void *worker(void *argument)
{
    sem_wait(&inside);
    churn(100);
    sem_post(&allocated);
    return argument;
}
static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct timespec limit;
    (void)info, (void)size, (void)argument;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 5;
    sem_post(&inside);
    if (sem_timedwait(&allocated, &limit))
        return -1;
    churn(100);
    return 1;
}

int main(void)
{
    pthread_t thread;
    CHECK(!sem_init(&inside, 0, 0) && !sem_init(&allocated, 0, 0));
    CHECK(!pthread_create(&thread, NULL, worker, NULL));
    int worker_progressed = dl_iterate_phdr(visit, NULL) == 1;
    CHECK(!pthread_join(thread, NULL) && worker_progressed);
    puts("ok");
}

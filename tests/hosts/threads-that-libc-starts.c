/* Allocates on threads that never pass through the pthread_create symbol: C11 threads and those of
 * timers and asynchronous I/O. setgid then signals them all with one of libc's private signals. */
#include "tests/hosts/host.h"

#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>
#include <time.h>

static sem_t notified;
static atomic_bool stop;

static void notify(union sigval unused)
{
    (void)unused;
    churn(100);
    sem_post(&notified);
}

static int allocate(void *unused)
{
    (void)unused;
    while (!stop)
        churn(100), thrd_yield();
    thrd_exit(42);
}

int main(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
    timer_t timer;
    thrd_t thread;
    char byte = 1;
    int result;
    CHECK(!sem_init(&notified, 0, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
    for (int i = 0; i < 5; i++) {
        CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL));
        CHECK(!sem_wait(&notified));
    }
    struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY),
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent = event};
    CHECK(!aio_read(&request) && !sem_wait(&notified) && aio_return(&request) == 1 && !byte);
    CHECK(thrd_create(&thread, allocate, NULL) == thrd_success);
    for (int i = 0; i < 20; i++)
        CHECK(!setgid(getgid()));
    stop = true;
    CHECK(thrd_join(thread, &result) == thrd_success && result == 42);
    puts("ok");
}

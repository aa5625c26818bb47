/* Forks repeatedly while two threads allocate, with fork handlers that allocate too.
 * Every child must be able to allocate and exit; none may inherit a held lock. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_int stop;
static void handler(void)
{
    churn(3);
}
static void *worker(void *argument)
{
    while (!stop)
        churn(300), usleep(20);
    return argument;
}
static void *first_call(void *argument)
{
    return churn(10), argument;
}

int main(void)
{
    pthread_t thread[2];
    CHECK(!pthread_atfork(handler, handler, handler));
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(&thread[i], NULL, worker, NULL));
    for (int i = 0; i < 40; i++) {
        int status;
        pid_t pid = fork();
        if (!pid) {
            alarm(10);
            churn(100);
            _exit(pthread_create(thread, NULL, first_call, NULL) || pthread_join(thread[0], NULL));
        }
        CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    }
    stop = 1;
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_join(thread[i], NULL));
    puts("ok");
}

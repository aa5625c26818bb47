/* Two threads run more distinct code than a small code cache holds, under a timer, while a third
 * sleeps in a system call and a fourth waits inside a handler. All must carry on where they were.
 */
#include "tests/hosts/code.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum { FUNCTIONS = 10000, SPACING = 8 };

static uint8_t *code;
static sem_t finished;

static void on_tick(int number)
{
    if (run(code + number * SPACING, 0) != number)
        abort();
}

static void *run_everything(void *unused)
{
    for (int i = 0; i < 2 * FUNCTIONS; i++) {
        CHECK(run(code + i % FUNCTIONS * SPACING, 0) == i % FUNCTIONS);
        churn(i % 100 == 0);
    }
    return unused;
}

static void wait_until_finished(int unused)
{
    (void)unused;
    while (sem_wait(&finished))
        continue;
}

static void *sleep_through(void *in_handler)
{
    if (in_handler)
        raise(SIGUSR1);
    else
        wait_until_finished(0);
    return run_everything(NULL);
}

int main(void)
{
    pthread_t threads[3];
    code = map_anonymous(FUNCTIONS * SPACING, WRITABLE);
    for (int i = 0; i < FUNCTIONS; i++)
        emit(code + i * SPACING, i);
    CHECK(!mprotect(code, FUNCTIONS * SPACING, RUNNABLE) && !sem_init(&finished, 0, 0));
    signal(SIGUSR1, wait_until_finished), signal(SIGALRM, on_tick);
    tick_every(1000);
    CHECK(!pthread_create(&threads[0], NULL, sleep_through, NULL));
    CHECK(!pthread_create(&threads[1], NULL, sleep_through, code));
    CHECK(!pthread_create(&threads[2], NULL, run_everything, NULL));
    run_everything(NULL);
    CHECK(!sem_post(&finished) && !sem_post(&finished));
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
    puts("ok");
}

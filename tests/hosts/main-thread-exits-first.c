/* The main thread leaves by pthread_exit; the only other thread collects a blocked,
 * process-directed signal and returns. No third thread may take the signal or keep the process
 * alive. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <signal.h>

static pthread_t first;
static sigset_t wanted;
static void *last(void *argument)
{
    int number;
    CHECK(!pthread_join(first, NULL));
    churn(1000);
    CHECK(!kill(getpid(), SIGUSR1) && !usleep(20000) && !sigwait(&wanted, &number) &&
          number == SIGUSR1);
    puts("ok");
    return argument;
}

int main(void)
{
    pthread_t thread;
    churn(1000);
    first = pthread_self();
    sigemptyset(&wanted), sigaddset(&wanted, SIGUSR1);
    CHECK(!pthread_sigmask(SIG_BLOCK, &wanted, NULL) && !pthread_create(&thread, NULL, last, NULL));
    pthread_exit(NULL);
}

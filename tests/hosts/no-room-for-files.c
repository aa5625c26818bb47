/* Forbids itself first any file growth and then any new descriptor, and allocates in itself, a
 * thread and a child under each limit. It writes no file, so no signal or failure may follow. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/resource.h>

static void *body(void *argument)
{
    return churn(100000), argument;
}

int main(void)
{
    const __rlimit_resource_t limits[] = {RLIMIT_FSIZE, RLIMIT_NOFILE};
    for (int i = 0; i < 2; i++) {
        struct rlimit old;
        pthread_t thread;
        int status;
        CHECK(!getrlimit(limits[i], &old) &&
              !setrlimit(limits[i], &(struct rlimit){0, old.rlim_max}));
        body(NULL);
        int failed = pthread_create(&thread, NULL, body, NULL) || pthread_join(thread, NULL);
        pid_t pid = fork();
        if (!pid)
            churn(1000), _exit(0);
        pid_t ended = waitpid(pid, &status, 0);
        CHECK(!setrlimit(limits[i], &old) && !failed && pid > 0 && ended == pid && status == 0);
    }
    puts("ok");
}

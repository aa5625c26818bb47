/* Children exit, exec or crash while other threads allocate, spin and start further threads, from
 * the main thread and from another. Each must end at once, with the right status. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum ending { BY_EXIT, BY_IMMEDIATE_EXIT, BY_QUICK_EXIT, BY_EXEC, BY_ABORT, ENDINGS };

static atomic_int started;
static enum ending ending;

static void *allocate_once(void *unused)
{
    churn(10);
    return unused;
}

static void *stay_busy(void *unused)
{
    for (const int role = started++; started;) {
        pthread_t thread;
        if (role == 0)
            churn(100), usleep(10);
        else if (role == 1 && !pthread_create(&thread, NULL, allocate_once, NULL))
            pthread_join(thread, NULL);
    }
    return unused;
}

static void *end(void *unused)
{
    while (started < 3)
        usleep(100);
    if (ending == BY_EXIT)
        exit(5);
    if (ending == BY_IMMEDIATE_EXIT)
        _exit(5);
    if (ending == BY_QUICK_EXIT)
        quick_exit(5);
    if (ending == BY_EXEC)
        execl("/bin/sh", "sh", "-c", "exit 5", (char *)NULL);
    abort();
    return unused;
}

static void run_child(bool from_main_thread)
{
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&thread, NULL, stay_busy, NULL));
    if (from_main_thread)
        end(NULL);
    CHECK(!pthread_create(&thread, NULL, end, NULL));
    pthread_join(thread, NULL);
    _exit(1);
}

int main(void)
{
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    for (int i = 0; i < 2 * ENDINGS; i++) {
        ending = (enum ending)(i / 2);
        const pid_t child = fork();
        if (!child)
            run_child(i % 2);
        CHECK((wait_for(child) & ~WCOREFLAG) == (ending == BY_ABORT ? SIGABRT : W_EXITCODE(5, 0)));
    }
    puts("ok");
}

/* Sets errno before successful allocator and entropy calls, in the main thread, a new thread and
 * a forked child. errno must be zero when main starts and unchanged after each call. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <pthread.h>
#include <sys/random.h>
#define ERRNO (*(volatile int *)&errno)
#define KEEPS(call) (ERRNO = EDOM, (void)(call), CHECK(ERRNO == EDOM))

static void *body(void *argument)
{
    for (int i = 0; i < 10000; i++) {
        void *volatile block;
        char bytes[8];
        KEEPS(block = malloc(40));
        KEEPS(block = realloc(block, 400));
        KEEPS(free(block));
        KEEPS(block = calloc(3, 50));
        KEEPS(free(block));
        if (i % 100 == 0)
            KEEPS(!getrandom(bytes, sizeof bytes, 0));
    }
    return argument;
}

int main(void)
{
    pthread_t thread;
    int status;
    CHECK(ERRNO == 0);
    body(NULL);
    CHECK(!pthread_create(&thread, NULL, body, NULL) && !pthread_join(thread, NULL));
    pid_t pid = fork();
    if (!pid)
        body(NULL), _exit(0);
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    puts("ok");
}

/* Known allocations on the main thread, on two others, in a forked child and after an exec. The
 * tests find each site's line by the comment on it. */
#include "tests/hosts/host.h"

#include <pthread.h>

static void *volatile block;

__attribute__((noinline)) static void *on_first_thread(void *unused)
{
    for (int i = 0; i < 30000; i++) {
        void *volatile own = malloc(100); /* site: on_first_thread */
        free(own);
    }
    return unused;
}

__attribute__((noinline)) static void *on_second_thread(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        void *volatile own = calloc(3, 50); /* site: on_second_thread */
        free(own);
    }
    return unused;
}

__attribute__((always_inline)) static inline void before_fork(void)
{
    for (int i = 0; i < 7; i++)
        block = malloc(1001); /* site: before_fork */
}

__attribute__((noinline)) static void in_child(void)
{
    for (size_t size = 1; size <= 100; size++)
        block = realloc(block, size); /* site: in_child */
}

__attribute__((noinline)) static void after_exec(void)
{
    for (int i = 0; i < 11; i++)
        block = aligned_alloc(64, 640); /* site: after_exec */
}

int main(int argc, char **argv)
{
    pthread_t first, second;
    if (argc > 1)
        return after_exec(), 0;
    before_fork();
    CHECK(!pthread_create(&first, NULL, on_first_thread, NULL));
    CHECK(!pthread_create(&second, NULL, on_second_thread, NULL));
    CHECK(!pthread_join(first, NULL) && !pthread_join(second, NULL));
    const pid_t child = fork();
    if (!child)
        in_child(), _exit(execl(argv[0], argv[0], "again", (char *)NULL));
    CHECK(wait_for(child) == 0);
}

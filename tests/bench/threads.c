/* Usage: threads PROCESSES THREADS ROUNDS
 * Each thread of each process allocates and frees a block that many times, from the same code. */
#include "tests/hosts/host.h"

#include <pthread.h>

enum { MAX_THREADS = 64 };

static void *allocate(void *rounds)
{
    churn(*(const int *)rounds);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    CHECK(argc == 4);
    const long count = strtol(argv[2], NULL, 10);
    int rounds = (int)strtol(argv[3], NULL, 10);
    CHECK(count <= MAX_THREADS);
    pid_t child = 0;
    for (long processes = strtol(argv[1], NULL, 10); processes > 1 && !child; processes--)
        CHECK((child = fork()) >= 0);
    for (long i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, allocate, &rounds));
    for (long i = 0; i < count; i++)
        CHECK(!pthread_join(threads[i], NULL));
    CHECK(!child || wait_for(child) == 0);
}

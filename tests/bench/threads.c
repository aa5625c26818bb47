/* Usage: threads THREADS ROUNDS
 * Each thread allocates and frees a block that many times, from the same code. */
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
    CHECK(argc == 3);
    const long count = strtol(argv[1], NULL, 10);
    int rounds = (int)strtol(argv[2], NULL, 10);
    CHECK(count <= MAX_THREADS);
    for (long i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, allocate, &rounds));
    for (long i = 0; i < count; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

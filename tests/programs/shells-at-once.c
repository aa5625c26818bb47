/* Three threads run four shells each at the same time, and one popen fails before it spawns. */
#include "tests/hosts/host.h"

#include <pthread.h>

static void *run_shells(void *unused)
{
    for (int i = 0; i < 4; i++)
        CHECK(system("exit 0") == 0); /* NOLINT(cert-env33-c): the call is what is tested */
    return unused;
}

int main(void)
{
    pthread_t threads[3];
    CHECK(!popen("true", "x")); /* NOLINT(cert-env33-c) */
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, run_shells, NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        CHECK(!pthread_join(threads[i], NULL));
}

/* Allocates in thread_local destructors and in every round of key destructors, also in threads
 * that never allocated before. Each destructor must run the full number of times. */
#include "tests/hosts/host.h"

#include <atomic>
#include <limits.h>
#include <pthread.h>

static pthread_key_t key;
static std::atomic<int> key_runs, local_runs;
struct Local {
    ~Local()
    {
        churn(20), local_runs++;
    }
};
static void on_thread_exit(void *value)
{
    churn(20);
    key_runs++;
    long round = (long)value;
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, (void *)(round + 1));
}
static void *body(void *use_local)
{
    if (use_local) {
        thread_local Local local;
    }
    pthread_setspecific(key, (void *)1);
    return nullptr;
}

int main()
{
    churn(1);
    CHECK(!pthread_key_create(&key, on_thread_exit));
    for (long i = 0; i < 40; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, nullptr, body, (void *)(i % 2)) &&
              !pthread_join(thread, nullptr));
    }
    CHECK(key_runs == 40 * PTHREAD_DESTRUCTOR_ITERATIONS && local_runs == 20);
    puts("ok");
}

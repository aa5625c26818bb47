/* With a cancellation pending, no allocator call may act on it, however much is allocated, and
 * getrandom must. A thread that only computes is then cancelled asynchronously. */
#include "tests/hosts/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/random.h>

static atomic_int progress, cleaned;

static void clean_up(void *unused)
{
    (void)unused;
    churn(10);
    cleaned++;
}

static void *allocate_then_draw(void *unused)
{
    char bytes[8];
    pthread_cleanup_push(clean_up, NULL);
    pthread_cancel(pthread_self());
    churn(200000);
    progress = 1;
    if (getrandom(bytes, sizeof bytes, 0) && !getrandom_may_use_vdso())
        progress = -1;
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return unused;
}

static void *spin(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c): under test
    while (progress)
        progress = 2;
    pthread_cleanup_pop(0);
    return unused;
}

int main(void)
{
    pthread_t thread;
    void *result;
    CHECK(!pthread_create(&thread, NULL, allocate_then_draw, NULL));
    CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    CHECK(progress == 1 && cleaned == 1);
    CHECK(!pthread_create(&thread, NULL, spin, NULL));
    while (progress != 2)
        usleep(100);
    CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED && cleaned == 2);
    puts("ok");
}

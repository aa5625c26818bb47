/* Starts a thread on the smallest allowed stack and makes its first allocation with only 4 KiB
 * of that stack left. The thread must start and must not overflow. */
#include "tests/hosts/host.h"

#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <sys/random.h>

static char *lowest;
static void work(void)
{
    char bytes[8];
    churn(100);
    CHECK(getrandom(bytes, sizeof bytes, 0) == sizeof bytes);
}
static pthread_barrier_t known;
static void *body(void *argument)
{
    pthread_barrier_wait(&known);
    long spare = (char *)__builtin_frame_address(0) - lowest - 4096;
    CHECK(spare > 0);
    *(volatile char *)alloca((size_t)spare) = 1;
    void (*volatile call)(void) = work;
    call();
    return argument;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t thread;
    size_t size;
    work();
    CHECK(!pthread_barrier_init(&known, NULL, 2) && !pthread_attr_init(&attr));
    CHECK(!pthread_attr_setstacksize(&attr, (size_t)PTHREAD_STACK_MIN));
    CHECK(!pthread_create(&thread, &attr, body, NULL) && !pthread_attr_destroy(&attr));
    CHECK(!pthread_getattr_np(thread, &attr) &&
          !pthread_attr_getstack(&attr, (void **)&lowest, &size));
    pthread_barrier_wait(&known);
    CHECK(!pthread_join(thread, NULL));
    puts("ok");
}

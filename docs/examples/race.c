/* Two threads add to one sum without a lock, so an addition can be lost. See docs/threads.md. */
#include <pthread.h>
#include <stdio.h>

static volatile long sum;

static void *add(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        const long seen = sum;
        for (volatile int work = 0; work < 3; work++)
            continue;
        sum = seen + 1;
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, add, NULL);
    add(NULL);
    pthread_join(thread, NULL);
    printf("%ld\n", sum);
}

/* Threads allocate and free under one lock, and the most bytes that were ever live is printed. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* A unit outweighs all that libc allocates for the threads. */
enum { THREADS = 3, SLOTS = 8, ROUNDS = 2000, UNIT = 2048 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t live;
static size_t peak;

static void *churn(void *seed)
{
    void *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    uint32_t state = (uint32_t)(uintptr_t)seed;
    for (int32_t round = 0; round < ROUNDS + SLOTS; round++) {
        const int32_t slot = round % SLOTS;
        pthread_mutex_lock(&lock);
        free(blocks[slot]);
        live -= sizes[slot];
        sizes[slot] = round < ROUNDS ? (size_t)(1 + rand_r(&state) % 30) * UNIT : 0;
        blocks[slot] = sizes[slot] ? malloc(sizes[slot]) : NULL;
        live += sizes[slot];
        peak = live > peak ? live : peak;
        pthread_mutex_unlock(&lock);
        sched_yield();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (uintptr_t index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, churn, (void *)(index + 1));
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    printf("%zu\n", peak);
}

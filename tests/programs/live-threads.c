/* Usage: live-threads COUNT
 *
 * Keeps that many threads alive at once. Each makes 1,000 pairs of allocator calls, which fill
 * several chunks of the trace. Prints how many mappings the process then has. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t done;

static void *serve(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(777);
        free(block);
    }
    sem_post(&done);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    sem_init(&done, 0, 0);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &small, serve, NULL) != 0)
            return 1;
        sem_wait(&done);
    }
    FILE *const maps = fopen("/proc/self/maps", "r");
    long lines = 0;
    for (int character; maps && (character = getc(maps)) != EOF;)
        lines += character == '\n';
    printf("%ld\n", lines);
    return !maps || fclose(maps) != 0;
}

/* Runs 3000 short threads, four at a time, each returning a block for the main thread to free.
 * After a warm-up, descriptors, mappings and address space must not grow with the thread count. */
#include "tests/hosts/host.h"

#include <dirent.h>
#include <pthread.h>

struct usage {
    long descriptors, mappings, mib;
};
static struct usage measure(void)
{
    struct usage usage = {0};
    DIR *dir = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "r"), *statm = fopen("/proc/self/statm", "r");
    char sizes[100];
    CHECK(dir && maps && statm && fgets(sizes, sizeof sizes, statm));
    while (readdir(dir))
        usage.descriptors++;
    for (int c; (c = getc(maps)) != EOF;)
        usage.mappings += c == '\n';
    closedir(dir), fclose(maps), fclose(statm);
    usage.mib = strtol(sizes, NULL, 10) * getpagesize() >> 20;
    return usage;
}
static void *body(void *argument)
{
    return (void)argument, churn(3), malloc(100);
}
static void run(int threads)
{
    for (; threads > 0; threads -= 4) {
        pthread_t thread[4];
        void *block;
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_create(&thread[i], NULL, body, NULL));
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_join(thread[i], &block) && block), free(block);
    }
}

int main(void)
{
    run(200);
    struct usage before = measure();
    run(2800);
    struct usage after = measure();
    CHECK(after.descriptors <= before.descriptors + 8);
    CHECK(after.mappings <= before.mappings + 100);
    CHECK(after.mib <= before.mib + 512);
    puts("ok");
}

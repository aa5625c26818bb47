/* threads-in-plugin PLUGIN: only the plugin uses threads, so before glibc 2.34 it brings
 * libpthread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

int run_thread(void);

#ifdef PLUGIN

static void *allocate(void *unused)
{
    (void)unused;
    return malloc(4321);
}

int run_thread(void)
{
    pthread_t thread;
    void *block = NULL;
    if (pthread_create(&thread, NULL, allocate, NULL) != 0 || pthread_join(thread, &block) != 0 ||
        !block)
        return 1;
    free(block);
    return 0;
}

#else

int main(int count, char **words)
{
    void *const plugin = count == 2 ? dlopen(words[1], RTLD_NOW) : NULL;
    __typeof__(run_thread) *const run = plugin ? dlsym(plugin, "run_thread") : NULL;
    return run ? run() : 2;
}

#endif

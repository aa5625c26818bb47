/* Loads, calls and unloads each plugin that is named, and prints the address that it had. The tests
 * build the plugin twice, with different values of NAME and SIZE. */
#include "tests/hosts/host.h"

#include <dlfcn.h>

#ifdef PLUGIN
#ifndef NAME
#define NAME allocate
#define SIZE 1
#endif

__attribute__((noinline)) static void NAME(void)
{
    void *volatile block = malloc(SIZE);
    free(block);
}

void entry(void);
void entry(void)
{
    NAME();
}
#else
int main(int argc, char **argv)
{
    for (int index = 1; index < argc; index++) {
        void *const plugin = dlopen(argv[index], RTLD_NOW);
        CHECK(plugin);
        void (*const entry)(void) = dlsym(plugin, "entry");
        entry();
        CHECK(printf("%p\n", (void *)entry) > 0 && !dlclose(plugin));
    }
}
#endif

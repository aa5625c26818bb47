/* Trades blocks with a plugin that binds straight to libc's allocator: the plugin allocates three
 * of 7001 bytes and frees the program's five of 7002. */
#include "tests/hosts/host.h"

#include <dlfcn.h>

#ifdef PLUGIN
void *obtain(void);
void release(void *block);

void *obtain(void)
{
    return malloc(7001);
}

void release(void *block)
{
    free(block);
}
#else
int main(int argc, char **argv)
{
    void *const plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND) : NULL;
    CHECK(plugin);
    void *(*const obtain)(void) = dlsym(plugin, "obtain");
    void (*const release)(void *) = dlsym(plugin, "release");
    CHECK(obtain && release);
    for (int i = 0; i < 3; i++)
        free(obtain());
    for (int i = 0; i < 5; i++)
        release(malloc(7002));
}
#endif

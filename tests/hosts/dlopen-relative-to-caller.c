/* Copies a plugin (argv[1]) twice into a subdirectory; one copy opens the other by $ORIGIN. The
 * loader must see the plugin as the caller, and a pending dlerror must survive allocation. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <sys/stat.h>

#ifdef PLUGIN
int open_sibling(void);
int open_sibling(void)
{
    return dlopen("$ORIGIN/second.so", RTLD_NOW) != NULL;
}
#else
static char image[1 << 18];

int main(int argc, char **argv)
{
    const char *copies[] = {"sub/first.so", "sub/second.so"};
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    CHECK(file);
    size_t n = fread(image, 1, sizeof image, file);
    mkdir("sub", 0700);
    for (int i = 0; i < 2; i++)
        CHECK((file = freopen(copies[i], "w", file)) && fwrite(image, 1, n, file) == n &&
              !fflush(file));
    void *plugin = dlopen(copies[0], RTLD_NOW);
    CHECK(plugin);
    int (*open_sibling)(void) = dlsym(plugin, "open_sibling");
    CHECK(open_sibling && open_sibling());
    CHECK(!dlopen("./missing.so", RTLD_NOW));
    void *volatile block = valloc(100);
    free(block);
    const char *message = dlerror();
    CHECK(message && strstr(message, "missing.so"));
    CHECK(!unlink(copies[0]) && !unlink(copies[1]) && !rmdir("sub"));
    puts("ok");
}
#endif

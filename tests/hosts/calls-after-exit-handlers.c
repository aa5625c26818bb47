/* Allocates and draws entropy in an exit handler, a destructor, a plugin's destructor and, last of
 * all, while exit flushes a stream. Each must run once and in that order. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <sys/random.h>

#ifdef PLUGIN
void (*on_unload)(void);
__attribute__((destructor)) static void unload(void)
{
    on_unload();
}
#else
static char order[8];

static void step(char name)
{
    char bytes[8];
    churn(2000);
    if (getrandom(bytes, sizeof bytes, 0) == sizeof bytes)
        order[strlen(order)] = name;
}
static void in_handler(void)
{
    step('h');
}
static void in_plugin(void)
{
    step('p');
}
__attribute__((destructor)) static void in_destructor(void)
{
    step('d');
}
static ssize_t in_flush(void *cookie, const char *data, size_t size)
{
    (void)cookie;
    step('f');
    return strcmp(order, "hdpf") ? -1 : write(STDOUT_FILENO, data, size);
}

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    CHECK(plugin && !atexit(in_handler));
    *(void (**)(void))dlsym(plugin, "on_unload") = in_plugin;
    FILE *last = fopencookie(NULL, "w", (cookie_io_functions_t){.write = in_flush});
    CHECK(last && fputs("ok\n", last) >= 0);
}
#endif

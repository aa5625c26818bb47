/* vanishing-plugin HOW FILE FUNCTION [FILE FUNCTION...]: loads each plugin in a way that leaves no
 * file behind, and calls the function. HOW is `memfd`, `deleted-first` (before the call) or
 * `deleted-last` (after it is unloaded). */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { LARGEST_PLUGIN = 1 << 20 };

/* Every plugin gets the same path. */
static void call_plugin(const char *how, const char *file, const char *name)
{
    const bool in_memory = strcmp(how, "memfd") == 0;
    char path[64] = "./plugin.so";
    const int source = open(file, O_RDONLY);
    const int copy = in_memory ? memfd_create("plugin", 0) : open(path, O_WRONLY | O_CREAT, 0700);
    if (sendfile(copy, source, NULL, LARGEST_PLUGIN) <= 0)
        exit(1);
    if (in_memory)
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    void *const plugin = dlopen(path, RTLD_NOW);
    void (*const function)(void) = plugin ? (void (*)(void))dlsym(plugin, name) : NULL;
    if (!function)
        exit(1);
    if (strcmp(how, "deleted-first") == 0)
        unlink(path);
    function();
    dlclose(plugin);
    close(copy);
    close(source);
    if (strcmp(how, "deleted-last") == 0)
        unlink(path);
}

int main(int count, char **arguments)
{
    for (int index = 2; index + 1 < count; index += 2)
        call_plugin(arguments[1], arguments[index], arguments[index + 1]);
    return 0;
}

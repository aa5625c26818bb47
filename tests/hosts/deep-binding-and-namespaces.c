/* Loads a plugin with RTLD_DEEPBIND and into a new namespace with a libc of its own. It must bind
 * to its own definitions, find its TLS, and exchange blocks with the program where they share a
 * heap. Its constructor runs a thread that allocates while the loader's lock is held. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/random.h>

struct interface {
    char *(*describe)(void);
    void (*release)(void *block);
};

#ifdef PLUGIN
static _Thread_local int calls;
__attribute__((tls_model("initial-exec"))) static _Thread_local volatile char static_tls[256];

/* Wins over libc's only where the plugin binds to itself first. */
int getentropy(void *buffer, size_t size)
{
    memset(buffer, 'd', size);
    return 0;
}

static char *describe(void)
{
    char mark = 0, *text = NULL;
    CHECK(!getentropy(&mark, 1) && asprintf(&text, "%c%d", mark, ++calls + static_tls[255]) > 0);
    return text;
}

static void *allocate(void *unused)
{
    churn(100);
    return unused;
}

__attribute__((constructor)) static void load(void)
{
    pthread_t thread;
    if (!getenv("IN_NEW_NAMESPACE"))
        CHECK(!pthread_create(&thread, NULL, allocate, NULL) && !pthread_join(thread, NULL));
}

const struct interface interface = {describe, free};
#else
static void check_plugin(void *plugin, bool shares_heap)
{
    CHECK(plugin);
    const struct interface *const interface = dlsym(plugin, "interface");
    char *first = interface->describe(), *second = interface->describe();
    CHECK(!strcmp(first, "d1") && !strcmp(second, "d2"));
    interface->release(first);
    (shares_heap ? free : interface->release)(second);
    CHECK(!dlclose(plugin));
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    check_plugin(dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND), true);
    check_plugin(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), true);
    CHECK(!setenv("IN_NEW_NAMESPACE", "1", 1));
    check_plugin(dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW), false);
    void *(*const next_malloc)(size_t) = dlsym(RTLD_NEXT, "malloc");
    CHECK(next_malloc && dlsym(RTLD_DEFAULT, "malloc") == (void *)malloc);
    free(next_malloc(10));
    puts("ok");
}
#endif

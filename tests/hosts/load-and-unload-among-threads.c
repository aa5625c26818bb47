/* Two threads load, call and unload a plugin that allocates and has TLS, while a third allocates
 * and the main thread walks the list of modules. Nothing may deadlock or run stale code. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

#ifdef PLUGIN
static _Thread_local int last;

int twice(int value);
int twice(int value)
{
    last = value;
    churn(5);
    return last + value;
}

__attribute__((constructor, destructor)) static void at_both_ends(void)
{
    churn(5);
}
#else
static atomic_int loading = 2;

static void *load_repeatedly(void *path)
{
    for (int i = 0; i < 100; i++) {
        void *const plugin = dlopen(path, RTLD_LAZY);
        CHECK(plugin && ((int (*)(int))dlsym(plugin, "twice"))(i) == 2 * i && !dlclose(plugin));
    }
    loading--;
    return NULL;
}

static void *allocate(void *unused)
{
    while (loading)
        churn(50), usleep(50);
    return unused;
}

static int visit(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    churn(1);
    return 0;
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    CHECK(argc > 1);
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&threads[i], NULL, i ? load_repeatedly : allocate, argv[1]));
    while (loading)
        dl_iterate_phdr(visit, NULL), usleep(50);
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
    CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    puts("ok");
}
#endif

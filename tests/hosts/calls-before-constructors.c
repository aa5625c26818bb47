/* Allocates, draws entropy and fails a symbol lookup from .preinit_array, before any
 * library constructor. Those blocks must later resize and free like any others. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/random.h>

static char *text, *zeros;
static void *aligned;
static long drawn;
static int lookup_failed;

static void early(void)
{
    char seed[16];
    zeros = calloc(1 << 20, 1);
    if ((text = malloc(32)))
        memcpy(text, "early", sizeof "early");
    if (posix_memalign(&aligned, 4096, 100))
        aligned = NULL;
    drawn = getrandom(seed, sizeof seed, 0);
    lookup_failed = !dlsym(RTLD_DEFAULT, "no_such_symbol") && dlerror();
}
__attribute__((section(".preinit_array"), used)) static void (*entry)(void) = early;

int main(void)
{
    CHECK(text && zeros && aligned && drawn == 16 && lookup_failed);
    CHECK((size_t)aligned % 4096 == 0 && malloc_usable_size(text) >= 32);
    for (int i = 0; i < 1 << 20; i += 512)
        CHECK(((volatile char *)zeros)[i] == 0);
    CHECK((text = realloc(text, 100000)) && !strcmp(text, "early"));
    free(text), free(zeros), free(aligned);
    puts("ok");
}

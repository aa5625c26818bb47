/* Requests impossible, overflowing and zero sizes. Failures must return NULL with ENOMEM and leave
 * the old block intact; zero sizes must behave as they do in glibc. */
#include "tests/hosts/host.h"

#include <errno.h>
#define REFUSED(call) (*(volatile int *)&errno = 0, CHECK(!(result = (call)) && errno == ENOMEM))

static void *volatile result, *volatile null;
static volatile size_t sizes[] = {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX / 2, (size_t)1 << 60}, zero;

int main(void)
{
    char *volatile kept = strdup("kept");
    for (int i = 0; i < 4; i++) {
        REFUSED(malloc(sizes[i]));
        REFUSED(calloc(sizes[i], 16));
        REFUSED(realloc(kept, sizes[i]));
        REFUSED(reallocarray(kept, sizes[i], 16));
        CHECK(!strcmp(kept, "kept"));
    }
    void *volatile a = malloc(zero), *volatile b = realloc(null, zero),
                   *volatile c = calloc(zero, 9);
    CHECK(a && b && c && a != b && b != c && a != c);
    CHECK(!realloc(kept, zero));
    free(a), free(b), free(c), free(null);
    puts("ok");
}

/* Prints how many bytes of static data a conservative collector would scan for pointers. */
#include <link.h>
#include <stdio.h>

static int add_segments(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_W)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz;
    return 0;
}

int main(void)
{
    size_t total = 0;
    dl_iterate_phdr(add_segments, &total);
    printf("%zu\n", total);
}

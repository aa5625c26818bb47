/* cc -O2 $(pkg-config --cflags detshim) markers.c -o markers && detshim run -- ./markers */
#include <detshim.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, ROUNDS = 3 };

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(void)
{
    static int numbers[COUNT];
    detshim_begin("work");
    for (int round = 0; round < ROUNDS; round++) {
        for (int at = 0; at < COUNT; at++)
            numbers[at] = at * 7919 % COUNT;
        detshim_mark("filled");
        detshim_begin("sort");
        qsort(numbers, COUNT, sizeof *numbers, compare);
        detshim_end("sort");
    }
    detshim_end("work");
    printf("%d\n", numbers[COUNT - 1]);
    return 0;
}

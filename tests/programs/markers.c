/* Nested regions. The tests also compile this as C89 and as C++, with various options. */
#include "include/detshim.h"

#include <stdio.h>

static volatile int sum;

static void work(int steps)
{
    while (steps--)
        sum = sum + 1;
}

int main(void)
{
    char name[] = "inner";
    int round;
    detshim_begin("outer");
    work(1000);
    for (round = 0; round < 3; round++) {
        name[0] = 'i';
        detshim_begin(name);
        name[0] = '?'; /* the name was copied */
        work(10000);
        detshim_mark("point");
        detshim_end("inner");
    }
    detshim_end("outer");
    printf("%d\n", sum);
    return 0;
}

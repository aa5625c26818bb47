#include <stdio.h>

int main(void)
{
    long sum = 0;
    for (int round = 0; round < 20; round++) {
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic, 100) reduction(+ : sum) num_threads(4)
#endif
        for (long number = 1; number < 5000; number++)
            for (long value = number; value > 1; sum++)
                value = value % 2 ? 3 * value + 1 : value / 2;
    }
    printf("%ld\n", sum);
}

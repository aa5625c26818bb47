/* timed-churn MICROSECONDS: the same allocations however long it sleeps between them. The number
 * has five digits, so that reading it costs the same too. */
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words)
{
    enum { ROUNDS = 20, BLOCKS = 2000 };
    static void *volatile blocks[BLOCKS];
    useconds_t pause = 0;
    for (const char *digit = count == 2 ? words[1] : ""; *digit; digit++)
        pause = 10 * pause + (useconds_t)(*digit - '0');
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t block = 0; block < BLOCKS; block++)
            blocks[block] = malloc(16 + (block * 37 + round) % 900);
        for (size_t block = 0; block < BLOCKS; block++)
            free(blocks[block]);
        usleep(pause);
    }
    return 0;
}

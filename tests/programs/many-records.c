/* Usage: many-records BLOCKS [FILE]
 * Allocates that many blocks of 4321 bytes, one at a time, and then writes 8 KiB to FILE. */
#include "tests/hosts/host.h"

int main(int argc, char **argv)
{
    static const char data[8192];
    CHECK(argc > 1);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        void *volatile block = malloc(4321);
        CHECK(block);
        free(block);
    }
    if (argc > 2) {
        FILE *const file = fopen(argv[2], "w");
        CHECK(file && fwrite(data, sizeof data, 1, file) == 1 && !fclose(file));
    }
    puts("ok");
}

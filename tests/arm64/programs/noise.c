/* Prints what differs from run to run, by the routes that the shim hooks in place. */
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    uint64_t from_device = 0;
    uint64_t from_call = 0;
    struct timespec now = {0};
    FILE *const device = fopen("/dev/urandom", "r");
    if (!device || fread(&from_device, sizeof from_device, 1, device) != 1 || fclose(device) != 0 ||
        syscall(SYS_getrandom, &from_call, sizeof from_call, 0) != sizeof from_call ||
        clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        return 1;
    printf("%016lx %016lx %ld %d\n", from_device, from_call, now.tv_nsec, getpid());
    return 0;
}

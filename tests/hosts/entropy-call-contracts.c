/* Draws entropy with good and bad arguments, by wrapper and by syscall(), and across a fork.
 * Lengths and errors must match the kernel's, six arguments must pass through, and the two sides
 * must differ. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

int main(void)
{
    unsigned char a[300], b[32];
    memset(a, 0xaa, sizeof a);
    CHECK(getrandom(a, 0, 0) == 0 && a[0] == 0xaa);
    CHECK(getrandom(a + 1, 13, GRND_NONBLOCK) == 13 && a[0] == 0xaa && a[14] == 0xaa);
    CHECK(getrandom(a, 8, 1U << 20) == -1 && errno == EINVAL);
    CHECK(getentropy(a, 256) == 0 && getentropy(a, 257) == -1 && errno == EIO);
    CHECK(syscall(SYS_getrandom, b, 32, 0) == 32 && memcmp(a, b, 32));
    int fd = memfd_create("pages", 0), status;
    CHECK(fd >= 0 && !ftruncate(fd, 8192) && pwrite(fd, "6", 1, 4096) == 1);
    char *shared =
        (char *)syscall(SYS_mmap, 0L, 4096L, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 4096L);
    CHECK(shared != MAP_FAILED && *shared == '6');
    pid_t pid = fork();
    if (!pid)
        _exit(getrandom(shared, 32, 0) != 32);
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    CHECK(getrandom(b, 32, 0) == 32 && memcmp(shared, b, 32));
    CHECK(!mprotect(shared, 4096, PROT_READ));
    CHECK(syscall(SYS_getrandom, shared, 8, 0) == -1 && errno == EFAULT);
    CHECK(getrandom_may_use_vdso() || (getrandom(shared, 8, 0) == -1 && errno == EFAULT));
    puts("ok");
}

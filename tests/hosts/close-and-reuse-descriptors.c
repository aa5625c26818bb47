/* Puts its own file on every open descriptor above 2, then closes them all, allocating after
 * each step. The file must stay untouched and open must return the lowest free number. */
#include "tests/hosts/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

int main(void)
{
    int seen[256], n = 0;
    struct stat status;
    churn(100);
    DIR *dir = opendir("/proc/self/fd");
    CHECK(dir);
    for (struct dirent *entry; n < 256 && (entry = readdir(dir));)
        if ((int)strtol(entry->d_name, NULL, 10) > 2)
            seen[n++] = (int)strtol(entry->d_name, NULL, 10);
    closedir(dir);
    int own = open("own.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(own >= 0 && pwrite(own, "mine", 4, 0) == 4);
    for (int i = 0; i < n; i++)
        if (seen[i] < sysconf(_SC_OPEN_MAX))
            CHECK(dup2(own, seen[i]) == seen[i]);
    churn(50000);
    CHECK(!fstat(own, &status) && status.st_size == 4 && lseek(own, 0, SEEK_CUR) == 0);
    closefrom(3);
    churn(50000);
    for (int fd = 3; fd < 40; fd++)
        CHECK(open("own.dat", O_RDWR) == fd);
    churn(50000);
    for (int fd = 3; fd < 40; fd++)
        CHECK(lseek(fd, 0, SEEK_CUR) == 0);
    CHECK(!stat("own.dat", &status) && status.st_size == 4 && !unlink("own.dat"));
    puts("ok");
}

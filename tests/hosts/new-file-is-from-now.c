/* File times agree with the clock, keep their order, and stay as they are set. */
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t now(void)
{
    struct timespec time;
    CHECK(!clock_gettime(CLOCK_REALTIME, &time));
    return nanoseconds(time);
}

static int64_t modified(const char *path)
{
    struct stat facts;
    struct statx extended;
    CHECK(!stat(path, &facts) && !statx(AT_FDCWD, path, 0, STATX_MTIME, &extended));
    CHECK(extended.stx_mtime.tv_sec == facts.st_mtim.tv_sec &&
          extended.stx_mtime.tv_nsec == facts.st_mtim.tv_nsec);
    return nanoseconds(facts.st_mtim);
}

/* The pause outlasts a tick of the kernel's clock for files. */
static int make(const char *path)
{
    CHECK(!usleep(20000));
    const int file = open(path, O_RDWR | O_CREAT, 0666);
    CHECK(file >= 0 && write(file, "x", 1) == 1);
    return file;
}

static void check_is_recent(const char *path)
{
    const int64_t time = modified(path);
    CHECK(time <= now() && time > now() - 60 * SECOND);
}

static void check_stays_as_set(int64_t time)
{
    const struct timespec times[2] = {{0, UTIME_OMIT}, {time / SECOND, 0}};
    CHECK(!utimensat(AT_FDCWD, "first", times, 0) && modified("first") == time / SECOND * SECOND);
}

int main(void)
{
    const int64_t start = now();
    const int first = make("first");
    const pid_t child = fork();
    if (!child)
        _exit(make("second") < 0);
    CHECK(wait_for(child) == 0);
    make("third");
    CHECK(modified("third") > modified("second") && modified("second") > modified("first"));
    CHECK(modified("first") > start && modified("/bin/sh") < start);
    CHECK(modified(".") > modified("second"));
    check_is_recent("third");
    check_is_recent(".");

    char *const bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, first, 0);
    CHECK(bytes != MAP_FAILED && !fsync(first) && !usleep(20000));
    *bytes = 'y';
    CHECK(modified("first") > modified("third"));

    check_stays_as_set(now() - 3600 * SECOND);
    check_stays_as_set(now() + 3600 * SECOND);
    check_stays_as_set(1000000000 * SECOND);
    CHECK(!futimens(first, NULL));
    check_is_recent("first");
    puts("ok");
}

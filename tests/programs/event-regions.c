/* event-regions SCENE: regions whose further events are known. */
#include "include/detshim.h"
#include "tests/events/work.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void touching_region(const char *name, size_t pages)
{
    detshim_begin(name);
    touch_pages(pages);
    detshim_end(name);
}

static void recurse(uint32_t depth)
{
    detshim_begin("recursive");
    touch_pages(500);
    if (depth > 1)
        recurse(depth - 1);
    detshim_end("recursive");
}

static void nested(void)
{
    touching_region("warm-up", 1);
    detshim_begin("outer");
    touch_pages(1000);
    touching_region("inner", 1500);
    detshim_mark("halfway");
    touching_region("inner", 1500);
    detshim_end("outer");
    touch_pages(700);
    recurse(4);
    for (uint32_t round = 0; round < 3000; round++) {
        detshim_begin("empty");
        detshim_end("empty");
    }
    detshim_begin("sleep");
    for (uint32_t round = 0; round < 20; round++)
        usleep(1000);
    detshim_end("sleep");
}

static void *thread_region(void *unused)
{
    touching_region("thread", 1000);
    return unused;
}

static void family(void)
{
    detshim_begin("parent");
    for (uint32_t round = 0; round < 3; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, thread_region, NULL) != 0)
            abort();
        pthread_join(thread, NULL);
    }
    if (fork() == 0) {
        touching_region("child", 2000);
        execl("/proc/self/exe", "event-regions", "unended", NULL);
        abort();
    }
    wait(NULL);
    detshim_end("parent");
}

static void unended(void)
{
    touching_region("ended", 1200);
    detshim_begin("unended");
    touch_pages(1000);
}

/* Puts a pipe in the place of every high descriptor, and checks that nobody reads from it. */
static void reuse_descriptors(void)
{
    static const char message[64] = "only the program may read this";
    char received[sizeof message];
    int ends[2];
    struct rlimit limit;
    if (pipe2(ends, O_NONBLOCK) != 0 || write(ends[1], message, sizeof message) < 0 ||
        getrlimit(RLIMIT_NOFILE, &limit) != 0)
        abort();
    detshim_begin("robbed");
    for (int number = ends[1] + 1; number < 2048 && (rlim_t)number < limit.rlim_cur; number++)
        if (fcntl(number, F_GETFD) >= 0)
            dup2(ends[0], number);
    detshim_end("robbed");
    touching_region("afterwards", 1000);
    if (read(ends[0], received, sizeof received) != sizeof received)
        abort();
}

static void spinning_region(const char *name, uint64_t rounds)
{
    detshim_begin(name);
    spin(rounds);
    detshim_end(name);
}

/* On x86-64, half of the instructions in "locked" have that prefix. */
static void pipeline(void)
{
    static uint64_t cell;
    spinning_region("plain", 6000);
    detshim_begin("locked");
#if defined(__x86_64__)
    uint64_t rounds = 4000;
    __asm__ volatile("1: lock incq %1\n\tlock incq %1\n\tdec %0\n\tjnz 1b"
                     : "+r"(rounds), "+m"(cell)
                     :
                     : "cc");
#else
    __atomic_fetch_add(&cell, 1, __ATOMIC_SEQ_CST);
#endif
    detshim_end("locked");
    spinning_region("switched", 2000);
    detshim_begin("switched");
    usleep(1);
    spin(6000);
    detshim_end("switched");
    spinning_region("tiny", 1);
}

/* The child is made behind the shim's back, and has none of the events' pages. */
static void raw_fork(void)
{
    spinning_region("before", 3000);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        spinning_region("child", 3000);
        _exit(0);
    }
    int status = 1;
    if (wait(&status) < 0 || status != 0)
        abort();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"nested", nested},     {"family", family},     {"unended", unended},
        {"pipeline", pipeline}, {"raw-fork", raw_fork}, {"reuse-descriptors", reuse_descriptors},
    };
    for (size_t index = 0; count == 2 && index < sizeof scenes / sizeof scenes[0]; index++) {
        if (strcmp(words[1], scenes[index].name) == 0) {
            scenes[index].play();
            return 0;
        }
    }
    return 2;
}

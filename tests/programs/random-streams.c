/* Draws in threads, in children of every kind and in new images, which all race. Prints one line of
 * "WHO BYTES" for each draw. */
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/random.h>

static int device;

static void draw(const char *who)
{
    uint64_t by_call, by_device;
    CHECK(getrandom(&by_call, sizeof by_call, 0) == sizeof by_call);
    CHECK(read(device, &by_device, sizeof by_device) == sizeof by_device);
    dprintf(STDOUT_FILENO, "%s-call %016lx\n%s-device %016lx\n", who, by_call, who, by_device);
}

static void *draw_in_thread(void *who)
{
    draw(who);
    return NULL;
}

static void *start_family(void *parent)
{
    static const char self[] = "/proc/self/exe";
    char *names[5];
    const char *const kinds[] = {"thread", "fork", "exec", "spawn", "vfork"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        CHECK(asprintf(&names[i], "%s-%s", (char *)parent, kinds[i]) > 0);

    pthread_t thread;
    pid_t forked, spawned;
    CHECK(!pthread_create(&thread, NULL, draw_in_thread, names[0]));
    if (!(forked = fork()))
        draw(names[1]), _exit(execl(self, self, names[2], (char *)NULL));
    CHECK(!posix_spawn(&spawned, self, NULL, NULL, (char *[]){parent, names[3], NULL}, environ));
    const pid_t borrower = vfork();
    if (!borrower)
        _exit(execl(self, self, names[4], (char *)NULL));
    draw(parent);
    CHECK(!wait_for(forked) && !wait_for(spawned) && !wait_for(borrower));
    CHECK(!pthread_join(thread, NULL));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    device = open("/dev/urandom", O_RDONLY);
    if (argc > 1)
        return draw(argv[1]), 0;
    CHECK(!pthread_create(&threads[0], NULL, start_family, strdup("first")));
    CHECK(!pthread_create(&threads[1], NULL, start_family, strdup("second")));
    start_family(strdup("main"));
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

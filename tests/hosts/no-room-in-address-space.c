/* Children forbid themselves any more address space, or all but a little, and then run new code,
 * allocate from the heap that they have, handle a signal, start a thread and fork. */
#include "tests/hosts/host.h"

#include <malloc.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static _Alignas(4096) char stack[1 << 18];

static void on_signal(int number)
{
    churn(number);
}

static void *work(void *unused)
{
    regex_t expression;
    churn(5000);
    CHECK(!regcomp(&expression, "(a|b)+[0-9]{2,}$", REG_EXTENDED));
    CHECK(!regexec(&expression, "xab123", 0, NULL, 0) && !raise(SIGUSR1));
    return unused;
}

static void leave_room(size_t room)
{
    void *const spare = mmap(NULL, room + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){1 << 28, 1 << 28}));
    for (size_t size = 1 << 24; size; size /= 2)
        while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            continue;
    CHECK(!room || !munmap(spare, room));
}

static void run_child(size_t room)
{
    pthread_attr_t attributes;
    pthread_t thread;
    leave_room(room);
    work(NULL);
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, stack, sizeof stack));
    CHECK(!pthread_create(&thread, &attributes, work, NULL) && !pthread_join(thread, NULL));
    const pid_t child = fork();
    if (!child)
        work(NULL), exit(0);
    exit(wait_for(child) != 0);
}

int main(void)
{
    /* One heap for all threads, with room to spare. */
    CHECK(mallopt(M_ARENA_MAX, 1) && mallopt(M_TOP_PAD, 1 << 22));
    signal(SIGUSR1, on_signal);
    churn(1);
    for (size_t room = 0; room < 1 << 23; room = room ? room * 2 : 1 << 16) {
        const pid_t child = fork();
        if (!child)
            run_child(room);
        const int status = wait_for(child);
        if (status)
            errx(1, "with %zu bytes of room: status %#x", room, (unsigned)status);
    }
    puts("ok");
}

/* With the usual limit of 8 MiB and no right to exceed it, locks its present and future memory, as
 * programs that hold secrets do. That must lock what it says, and leave the program the same room.
 */
#include "tests/hosts/host.h"

#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { LIMIT = 8 << 20, BLOCK = 256 << 10 };

static void give_up_right_to_lock(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    CHECK(!syscall(SYS_capget, &header, sets));
    sets[0].effective &= ~(1U << CAP_IPC_LOCK);
    CHECK(!syscall(SYS_capset, &header, sets));
}

static void *map(size_t size)
{
    void *const pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

/* Locked pages cannot be discarded. */
static bool is_locked(void *block)
{
    return madvise(block, BLOCK, MADV_DONTNEED) != 0;
}

static void *allocate(void *unused)
{
    churn(20000);
    return unused;
}

int main(void)
{
    SKIP_UNLESS(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT}),
                "the limit on locked memory is below 8 MiB");
    give_up_right_to_lock();
    void *const too_much = map(LIMIT);
    CHECK(mlockall(MCL_CURRENT) && errno == ENOMEM && !munmap(too_much, LIMIT));

    void *const early = map(BLOCK);
    CHECK(!mlockall(MCL_CURRENT) && is_locked(early) && !is_locked(map(BLOCK)));
    CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE) && is_locked(early));
    allocate(NULL);
    for (int i = 0; i < 12; i++)
        CHECK(is_locked(map(BLOCK)));
    pthread_t thread;
    pthread_attr_t small;
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, BLOCK));
    CHECK(!pthread_create(&thread, &small, allocate, NULL) && !pthread_join(thread, NULL));
    CHECK(!munlockall() && !is_locked(early));
    puts("ok");
}

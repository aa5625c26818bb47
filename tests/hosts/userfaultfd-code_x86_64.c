/* One of its threads supplies pages of code on first touch through userfaultfd, as lazy loaders and
 * snapshot restorers do, and must hear of each discarding, move and unmapping before that returns.
 * The server runs new code for every message. It must be asked for the pages that run, and no more.
 */
#include "tests/hosts/code.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

enum { PAGES = 6, SIZE = PAGES * PAGE, USER_MODE_ONLY = 1, LAST_FUNCTION = PAGE - FUNCTION_SIZE };

static int messages;
static uint8_t *area;
static _Atomic int supplied;

static void run_new_code(void)
{
    uint8_t *const page = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    emit(page, 7);
    CHECK(run(page, 0) == 7 && !munmap(page, PAGE));
}

static void supply(uintptr_t page)
{
    static uint8_t contents[PAGE];
    emit(contents + LAST_FUNCTION, ++supplied);
    CHECK(!ioctl(messages, UFFDIO_COPY,
                 &(struct uffdio_copy){page, (uintptr_t)contents, PAGE, 0, 0}));
}

/* Moving a range also unmaps it, and the second unmapping is the end. */
static void *serve(void *unused)
{
    for (int unmappings = 0; unmappings < 2;) {
        struct uffd_msg message;
        CHECK(poll(&(struct pollfd){messages, POLLIN, 0}, 1, -1) == 1);
        run_new_code();
        CHECK(read(messages, &message, sizeof message) == sizeof message);
        if (message.event == UFFD_EVENT_PAGEFAULT)
            supply(message.arg.pagefault.address & -(uintptr_t)PAGE);
        unmappings += message.event == UFFD_EVENT_UNMAP;
    }
    return unused;
}

static int32_t run_page(size_t number)
{
    return run(area + number * PAGE + LAST_FUNCTION, 0);
}

static void load_lazily(int flags)
{
    if ((messages = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | flags)) < 0)
        return;
    struct uffdio_api api = {
        UFFD_API, UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMAP,
        0};
    area = map_anonymous(SIZE, RUNNABLE);
    struct uffdio_register range = {{(uintptr_t)area, SIZE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(!ioctl(messages, UFFDIO_API, &api) && !ioctl(messages, UFFDIO_REGISTER, &range));
    pthread_t server;
    supplied = 0;
    CHECK(!pthread_create(&server, NULL, serve, NULL));
    CHECK(run_page(0) == 1 && run_page(2) == 2 && run_page(0) == 1);
    CHECK(!madvise(area, PAGE, MADV_DONTNEED) && run_page(0) == 3 && run_page(2) == 2);
    area = mremap(area, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, map_anonymous(SIZE, PROT_NONE));
    CHECK(area != MAP_FAILED && run_page(2) == 2 && !munmap(area, SIZE));
    CHECK(!pthread_join(server, NULL) && supplied == 3 && !close(messages));
}

/* Each kind is left out where it is not permitted. */
int main(void)
{
    load_lazily(0);
    load_lazily(USER_MODE_ONLY);
    SKIP_UNLESS(supplied, "userfaultfd is forbidden here");
    puts("ok");
}

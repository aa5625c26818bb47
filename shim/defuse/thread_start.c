#include "shim/defuse/thread_start.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
    /* The bound is on the new thread's CPU time, so that load on the machine does not decide the
     * race. It halves each time that it is reached: a pool of busy workers should not start slowly.
     */
    FIRST_CPU_BOUND = 100 * MILLISECOND,
    LEAST_CPU_BOUND = 5 * MILLISECOND,
    WALL_BOUND = 1000 * MILLISECOND,
    /* A thread that starts others and joins them never blocks, since each has ended by then. */
    MOST_CHILDREN = 16,
    FIRST_PAUSE = MILLISECOND / 50,
    LONGEST_PAUSE = MILLISECOND,
    /* Below 64 the kernel need not enlarge the table of descriptors, which is slow among threads.
     */
    OUT_OF_THE_WAY = 56,
    THREAD_CPU_CLOCK = 6, /* the low bits of the kernel's id for a thread's clock */
};

/* The new thread holds still until its creator is in place, so that the two never run together. */
enum stage { STAGE_NONE, STAGE_EXPECTED, STAGE_ANNOUNCED, STAGE_RELEASED };

static int64_t cpu_bound = FIRST_CPU_BOUND;

/* A schedule settles this race with all the others. */
static bool is_in_force(void)
{
    return (settings.defuse & (DEFUSE_THREAD_START | DEFUSE_SCHEDULE)) == DEFUSE_THREAD_START;
}

static void set_stage(struct thread *thread, enum stage stage)
{
    __atomic_store_n(&thread->start_stage, stage, __ATOMIC_RELEASE);
    SYSTEM_CALL(SYS_futex, &thread->start_stage, FUTEX_WAKE_PRIVATE, 1);
}

/* False if the other side is overdue. */
static bool await_change(struct thread *thread, enum stage stage)
{
    const int64_t deadline = system_clock(CLOCK_MONOTONIC) + WALL_BOUND;
    while (__atomic_load_n(&thread->start_stage, __ATOMIC_ACQUIRE) == stage) {
        if (system_clock(CLOCK_MONOTONIC) > deadline)
            return false;
        SYSTEM_CALL(SYS_futex, &thread->start_stage, FUTEX_WAIT_PRIVATE, stage,
                    &(struct timespec){.tv_sec = 1});
    }
    return true;
}

void thread_start_expect(struct thread *created)
{
    created->start_stage = is_in_force() ? STAGE_EXPECTED : STAGE_NONE;
}

void thread_start_announce(struct thread *created)
{
    if (__atomic_load_n(&created->start_stage, __ATOMIC_ACQUIRE) != STAGE_EXPECTED)
        return;
    created->base.id = (int32_t)SYSTEM_CALL(SYS_gettid);
    set_stage(created, STAGE_ANNOUNCED);
    await_change(created, STAGE_ANNOUNCED);
}

/* The descriptor is moved up, so that the new thread's own get the numbers they would have had. */
static int64_t open_status(int32_t id)
{
    char path[64];
    struct text text = text_in(path, sizeof path);
    text_format(&text, "/proc/self/task/%d/stat", id);
    const int64_t low = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (low < 0)
        return low;
    const int64_t high = SYSTEM_CALL(SYS_fcntl, low, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
    SYSTEM_CALL(SYS_close, low);
    return high;
}

/* The state follows the name, which is in parentheses. */
static bool is_asleep(int64_t status)
{
    char line[64] = "";
    if (SYSTEM_CALL(SYS_pread64, status, line, sizeof line - 1, 0) <= 0)
        return false;
    const char *const name_end = strrchr(line, ')');
    return name_end && string_after(name_end, ") S");
}

/* Sleeping in the shim, on a lock or for a thread of its own, is not the program blocking. */
static bool is_blocked(const struct thread *thread, int64_t status, int32_t clock)
{
    const int64_t before = system_clock(clock);
    return is_asleep(status) && !lock_has_sleepers() &&
           !__atomic_load_n(&thread->waiting_for_start, __ATOMIC_ACQUIRE) &&
           system_clock(clock) == before;
}

static void watch(const struct thread *created, int32_t id, int64_t status)
{
    const int32_t clock = (int32_t)(~(uint32_t)id << 3 | THREAD_CPU_CLOCK);
    const int64_t deadline = system_clock(CLOCK_MONOTONIC) + WALL_BOUND;
    const int64_t bound = __atomic_load_n(&cpu_bound, __ATOMIC_RELAXED);
    for (int64_t pause = FIRST_PAUSE;; pause += pause < LONGEST_PAUSE ? pause / 4 : 0) {
        const int64_t used = system_clock(clock);
        if (used < 0 || is_blocked(created, status, clock) ||
            __atomic_load_n(&created->children, __ATOMIC_RELAXED) > MOST_CHILDREN)
            return;
        if (used > bound || system_clock(CLOCK_MONOTONIC) > deadline)
            break;
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = pause}, 0);
    }
    if (bound / 2 >= LEAST_CPU_BOUND)
        __atomic_store_n(&cpu_bound, bound / 2, __ATOMIC_RELAXED);
}

/* The new thread may close every descriptor and reuse the number. */
static void close_if_unchanged(int64_t status, const struct stat *opened)
{
    struct stat now = {0};
    if (SYSTEM_CALL(SYS_fstat, status, &now) == 0 && now.st_dev == opened->st_dev &&
        now.st_ino == opened->st_ino)
        SYSTEM_CALL(SYS_close, status);
}

void thread_start_wait(struct thread *creator, struct thread *created)
{
    if (!is_in_force())
        return;
    __atomic_store_n(&creator->waiting_for_start, true, __ATOMIC_RELEASE);
    const bool announced = await_change(created, STAGE_EXPECTED);
    const int32_t id = created->base.id;
    const int64_t status = announced ? open_status(id) : -1;
    struct stat opened = {0};
    SYSTEM_CALL(SYS_fstat, status, &opened);
    set_stage(created, STAGE_RELEASED);
    if (status >= 0) {
        watch(created, id, status);
        close_if_unchanged(status, &opened);
    }
    __atomic_store_n(&creator->waiting_for_start, false, __ATOMIC_RELEASE);
}

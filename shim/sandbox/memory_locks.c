#include "shim/sandbox/memory_locks.h"

#include "shim/base/mappings.h"
#include "shim/core/process.h"
#include "shim/syscalls/rules.h"

#include <sys/mman.h>
#include <sys/resource.h>

extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char shim_end[] __asm__("_end") __attribute__((visibility("hidden")));

enum kept { KEPT_FLAGS, KEPT_LEFT_TO_SHIM };

struct survey {
    size_t size; /* of the program's mappings */
    bool locks;
    uint32_t lock_flags;
};

static bool locks_future;
/* Whoever finds a place taken must find all of it mapped. */
static struct lock growing;
static __typeof__(system_call_guard) next_guard;

/* A mapping that grows keeps its own state, so only its first page is ever locked. */
static int64_t map_unlocked(const struct system_request *request)
{
    const uintptr_t address = request->arguments[0];
    const size_t size = request->arguments[1];
    struct system_request first_page = *request;
    first_page.arguments[1] = memory_page_size;
    if (request->arguments[3] & MAP_FIXED)
        SYSTEM_CALL(SYS_munmap, address, size);
    const int64_t start = next_guard(&first_page);
    if (system_failed(start))
        return start;
    SYSTEM_CALL(SYS_munlock, start, memory_page_size);
    const int64_t grown = SYSTEM_CALL(SYS_mremap, start, memory_page_size, size, 0);
    if (!system_failed(grown))
        return grown;
    /* Something is in the way, or it is of a kind that cannot grow. */
    SYSTEM_CALL(SYS_munmap, start, memory_page_size);
    const int64_t whole = next_guard(request);
    if (!system_failed(whole))
        SYSTEM_CALL(SYS_munlock, whole, size);
    return whole;
}

/* A forked child inherits no locking, even before the shim has noticed that it is one. */
static int64_t guard_against_locking(const struct system_request *request)
{
    if (request->number != SYS_mmap || !locks_future || !*process.recording)
        return next_guard(request);
    lock_take(&growing);
    const int64_t result = map_unlocked(request);
    lock_release(&growing);
    return result;
}

static void survey_range(struct survey *survey, uintptr_t start, uintptr_t end)
{
    if (start >= end)
        return;
    survey->size += end - start;
    if (survey->locks)
        SYSTEM_CALL(SYS_mlock2, start, end - start, survey->lock_flags);
}

/* The kernel may have merged the shim's zeroed data with a mapping of the program's. */
static void survey_mapping(const struct mapping *mapping, void *survey)
{
    const uintptr_t own_start = (uintptr_t)shim_start;
    const uintptr_t own_end = round_up((uintptr_t)shim_end, memory_page_size);
    if (memory_is_own(mapping->start) || (intptr_t)mapping->start < 0)
        return;
    survey_range(survey, mapping->start, mapping->end < own_start ? mapping->end : own_start);
    survey_range(survey, mapping->start > own_end ? mapping->start : own_end, mapping->end);
}

/* If the program alone is within its limit, the kernel is asked only about future mappings. If not,
 * the call fails as it would without the shim, or the program has the right to exceed the limit. */
static void before_mlockall(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint32_t flags = (uint32_t)request->arguments[0];
    struct survey survey = {0};
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
    request->kept[KEPT_FLAGS] = flags;
    request->kept[KEPT_LEFT_TO_SHIM] = flags & MCL_CURRENT &&
                                       mappings_visit(survey_mapping, &survey) &&
                                       survey.size <= limit.rlim_cur;
    if (request->kept[KEPT_LEFT_TO_SHIM])
        request->arguments[0] = (flags & ~(uint32_t)MCL_CURRENT) | MCL_FUTURE;
}

static void after_mlockall(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t flags = request->kept[KEPT_FLAGS];
    if ((int32_t)request->result != 0)
        return;
    locks_future = flags & MCL_FUTURE;
    if (locks_future)
        system_add_guard(guard_against_locking, &next_guard);
    if (!request->kept[KEPT_LEFT_TO_SHIM])
        return;
    if (!locks_future)
        SYSTEM_CALL(SYS_munlockall);
    mappings_visit(
        survey_mapping,
        &(struct survey){.locks = true, .lock_flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0});
}

void memory_locks_start(void)
{
    static const struct syscall_rule rules[] = {
        {SYS_mlockall, "mlockall", .before = before_mlockall, .after = after_mlockall},
        {0},
    };
    syscall_rules_add(rules);
}

static void forget_locking(void)
{
    locks_future = false;
    lock_reset(&growing);
}

const struct lifecycle memory_locks_lifecycle = {.file_started = forget_locking};

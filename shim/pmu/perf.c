#include "shim/pmu/perf.h"

#include "shim/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    SMALLEST_PAGE = 4096,
    LARGEST_PAGE = 65536,
    PAGE_READ_ATTEMPTS = 64,
    HIGHEST_USEFUL_PARANOIA = 2,
    /* Above what select() can name, yet low enough to keep the kernel's table small. */
    PREFERRED_DESCRIPTOR = 1024,
    ARM_WIDE_COUNTER = 1 << 0, /* bits of config1 */
    ARM_USER_ACCESS = 1 << 1,
};

struct perf_event_attr perf_attributes(const struct perf_code *code)
{
    return (struct perf_event_attr){
        .type = code->type,
        .size = sizeof(struct perf_event_attr),
        .config = code->config,
        .config1 = code->config1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = (code->exclusions & PERF_EXCLUDE_USER) != 0,
        .exclude_kernel = (code->exclusions & PERF_EXCLUDE_KERNEL) != 0,
        .exclude_hv = (code->exclusions & PERF_EXCLUDE_HYPERVISOR) != 0,
        .exclude_host = (code->exclusions & PERF_EXCLUDE_HOST) != 0,
        .exclude_guest = (code->exclusions & PERF_EXCLUDE_GUEST) != 0,
        .exclude_idle = (code->exclusions & PERF_EXCLUDE_IDLE) != 0,
    };
}

int32_t perf_open(const struct perf_code *code, int32_t leader)
{
    struct perf_event_attr attributes = perf_attributes(code);
    attributes.pinned = leader == PERF_NO_LEADER;
    return (int32_t)SYSTEM_CALL(SYS_perf_event_open, &attributes, 0, -1, leader,
                                PERF_FLAG_FD_CLOEXEC);
}

int32_t perf_try(const struct perf_code *code)
{
    const int32_t descriptor = perf_open(code, PERF_NO_LEADER);
    return descriptor < 0 ? descriptor : (int32_t)SYSTEM_CALL(SYS_close, descriptor);
}

bool perf_read_setting(const char *path, int64_t *value)
{
    char contents[32];
    if (system_read_file(path, contents, sizeof contents) <= 0)
        return false;
    const bool negative = contents[0] == '-';
    uint64_t magnitude = 0;
    if (!span_to_number(span_trim(span_of(contents + negative)), &magnitude))
        return false;
    *value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static void explain_denial(struct text *message)
{
    int64_t level = 0;
    if (perf_read_setting("/proc/sys/kernel/perf_event_paranoid", &level) &&
        level > HIGHEST_USEFUL_PARANOIA)
        text_format(message,
                    "kernel.perf_event_paranoid is %ld; run `sudo sysctl "
                    "kernel.perf_event_paranoid=2`",
                    level);
    else
        text_append(message, "the kernel denies access; count user mode alone (:u), and check "
                             "that no security module forbids perf events");
}

void perf_explain(int32_t error, struct text *message)
{
    switch (-error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        text_append(message, "the kernel has no such hardware counter; in a virtual machine, turn "
                             "on the host's PMU virtualisation");
        break;
    case EACCES:
        explain_denial(message);
        break;
    case EPERM:
    case ENOSYS:
        text_append(message, "perf_event_open is blocked; in a container, allow it in the seccomp "
                             "profile or add `--cap-add PERFMON`");
        break;
    case EAGAIN:
        text_append(message, "the limit on locked memory is reached; raise `ulimit -l` or "
                             "kernel.perf_event_mlock_kb");
        break;
    case EBUSY:
        text_append(message, PERF_COUNTERS_ARE_TAKEN);
        break;
    default:
        text_format(message, "perf_event_open failed: %s", system_error_text(error));
    }
}

/* madvise of no bytes succeeds exactly when its address is a multiple of the page size. */
size_t perf_page_size(void)
{
    static size_t known;
    size_t size = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (size != 0)
        return size;
    size = SMALLEST_PAGE;
    while (size < LARGEST_PAGE && SYSTEM_CALL(SYS_madvise, size, 0, MADV_NORMAL) == -EINVAL)
        size *= 2;
    __atomic_store_n(&known, size, __ATOMIC_RELAXED);
    return size;
}

static int32_t open_for_user_access(const struct perf_code *code, int32_t leader)
{
#if defined(__aarch64__)
    struct perf_code asking = *code;
    asking.config1 |= ARM_USER_ACCESS | ARM_WIDE_COUNTER;
    const int32_t descriptor = perf_open(&asking, leader);
    if (descriptor != -EOPNOTSUPP)
        return descriptor;
    asking.config1 = code->config1 | ARM_USER_ACCESS;
    return perf_open(&asking, leader);
#else
    return perf_open(code, leader);
#endif
}

static int32_t map_pages(int32_t descriptor, void *address, size_t pages)
{
    const int64_t mapped = SYSTEM_CALL(SYS_mmap, address, pages * perf_page_size(), PROT_READ,
                                       MAP_SHARED | MAP_FIXED, descriptor, 0);
    if (!system_failed(mapped))
        return 0;
    perf_unmap(address, pages); /* a failed MAP_FIXED may leave a hole */
    /* Here EPERM means the locked-memory limit, which the rest of the kernel calls EAGAIN. */
    return mapped == -EPERM ? -EAGAIN : (int32_t)mapped;
}

int32_t perf_map(int32_t descriptor, void *address)
{
    return map_pages(descriptor, address, 1);
}

int32_t perf_map_fault_ring(void *address)
{
    struct perf_event_attr attributes = perf_attributes(
        &(struct perf_code){PERF_COUNT_SW_PAGE_FAULTS, 0, PERF_TYPE_SOFTWARE, PERF_USER_ONLY});
    attributes.sample_period = 1;
    const int32_t descriptor = (int32_t)SYSTEM_CALL(SYS_perf_event_open, &attributes, 0, -1,
                                                    PERF_NO_LEADER, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return descriptor;
    const int32_t error = map_pages(descriptor, address, PERF_FAULT_RING_PAGES);
    SYSTEM_CALL(SYS_close, descriptor);
    return error;
}

int32_t perf_open_mapped(const struct perf_code *code, int32_t leader, void *address)
{
    const int32_t descriptor = open_for_user_access(code, leader);
    if (descriptor < 0)
        return descriptor;
    const int32_t error = perf_map(descriptor, address);
    if (error == 0)
        return descriptor;
    SYSTEM_CALL(SYS_close, descriptor);
    return error;
}

int32_t perf_map_state_page(void *address)
{
    const int64_t mapped =
        SYSTEM_CALL(SYS_mmap, address, perf_page_size(), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    if (system_failed(mapped))
        return (int32_t)mapped;
    SYSTEM_CALL(SYS_madvise, address, perf_page_size(), MADV_WIPEONFORK);
    return 0;
}

void perf_unmap(void *address, size_t pages)
{
    SYSTEM_CALL(SYS_mmap, address, pages * perf_page_size(), PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

bool perf_page_is_readable(const volatile struct perf_event_mmap_page *page)
{
    return page->cap_bit0_is_deprecated && page->cap_user_rdpmc && page->index != 0;
}

#if defined(__x86_64__)
uint64_t perf_read_register(uint32_t number)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}
#endif

bool perf_page_read(const volatile struct perf_event_mmap_page *page, enum perf_reader reader,
                    struct perf_reading *reading)
{
    for (uint32_t attempt = 0; attempt < PAGE_READ_ATTEMPTS; attempt++) {
        const uint32_t sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        const uint32_t index = page->index;
        if (index != 0 && reader != PERF_OWNER)
            return false;
        const uint64_t raw = index != 0 ? perf_read_register(index - 1) : 0;
        *reading = (struct perf_reading){
            .total = perf_total(page->offset, raw, page->pmc_width),
            .raw = raw,
            .idle_time = page->time_enabled - page->time_running,
            .sequence = sequence,
            .on_hardware = index != 0,
        };
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (sequence % 2 == 0 && page->lock == sequence)
            return true;
    }
    return false;
}

static int32_t duplicate_high(int32_t descriptor)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    const uint64_t upper_half = limit.rlim_cur / 2;
    const uint64_t lowest = upper_half < PREFERRED_DESCRIPTOR ? upper_half : PREFERRED_DESCRIPTOR;
    return (int32_t)SYSTEM_CALL(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
}

int32_t perf_descriptor_adopt(struct perf_descriptor *descriptor, int32_t low)
{
    *descriptor = (struct perf_descriptor){0};
    if (low < 0)
        return low;
    uint64_t id = 0;
    const int32_t identified = (int32_t)SYSTEM_CALL(SYS_ioctl, low, PERF_EVENT_IOC_ID, &id);
    const int32_t high = identified < 0 ? identified : duplicate_high(low);
    SYSTEM_CALL(SYS_close, low);
    if (high < 0)
        return high;
    *descriptor = (struct perf_descriptor){.id = id, .number = high};
    return 0;
}

int32_t perf_descriptor_open(struct perf_descriptor *descriptor, const struct perf_code *code)
{
    return perf_descriptor_adopt(descriptor, perf_open(code, PERF_NO_LEADER));
}

bool perf_descriptor_is_ours(const struct perf_descriptor *descriptor)
{
    uint64_t id = 0;
    return descriptor->id != 0 &&
           SYSTEM_CALL(SYS_ioctl, descriptor->number, PERF_EVENT_IOC_ID, &id) == 0 &&
           id == descriptor->id;
}

bool perf_descriptor_read(const struct perf_descriptor *descriptor, struct perf_reading *reading)
{
    struct {
        uint64_t total, time_enabled, time_running;
    } values = {0};
    if (!perf_descriptor_is_ours(descriptor) ||
        SYSTEM_CALL(SYS_read, descriptor->number, &values, sizeof values) != sizeof values)
        return false;
    *reading = (struct perf_reading){
        .total = values.total,
        .idle_time = values.time_enabled - values.time_running,
    };
    return true;
}

void perf_descriptor_close(struct perf_descriptor *descriptor)
{
    if (perf_descriptor_is_ours(descriptor))
        SYSTEM_CALL(SYS_close, descriptor->number);
    *descriptor = (struct perf_descriptor){0};
}

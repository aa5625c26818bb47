/* The kernel's perf events: opening one for the calling thread, and the two ways to read it. */
#ifndef SHIM_PMU_PERF_H
#define SHIM_PMU_PERF_H

#include "shim/common/text.h"

#include <linux/perf_event.h>

#define PERF_DEVICES "/sys/bus/event_source/devices"
#define PERF_COUNTERS_ARE_TAKEN                                                                    \
    "the NMI watchdog or other perf users hold the counters; stop those, or free one with `sudo "  \
    "sysctl kernel.nmi_watchdog=0`"

enum perf_exclusion {
    PERF_EXCLUDE_USER = 1 << 0,
    PERF_EXCLUDE_KERNEL = 1 << 1,
    PERF_EXCLUDE_HYPERVISOR = 1 << 2,
    PERF_EXCLUDE_HOST = 1 << 3,
    PERF_EXCLUDE_GUEST = 1 << 4,
    PERF_EXCLUDE_IDLE = 1 << 5,
    PERF_USER_ONLY = PERF_EXCLUDE_KERNEL | PERF_EXCLUDE_HYPERVISOR,
    /* A guest that the thread runs is not its own code, and Apple's PMU opens no other way. */
    PERF_OWN_CODE = PERF_USER_ONLY | PERF_EXCLUDE_GUEST,
};

/* What to count, in the terms of struct perf_event_attr. */
struct perf_code {
    uint64_t config;
    uint64_t config1;
    uint32_t type;
    uint32_t exclusions; /* enum perf_exclusion */
};

enum { PERF_NO_LEADER = -1 };

/* A generic event may name a type of core, in the upper half of its config. */
enum { PERF_CORE_TYPE_SHIFT = 32 };

static inline bool perf_is_generic(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

/* Whether it counts nanoseconds. */
static inline bool perf_is_clock(uint32_t type, uint64_t config)
{
    return type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}

/* For an event whose reads give the times for which it was enabled and running. */
struct perf_event_attr perf_attributes(const struct perf_code *code);

/* Starts counting on the calling thread. A leader is pinned. Returns a descriptor or -errno. */
int32_t perf_open(const struct perf_code *code, int32_t leader);
/* Opens the event and closes it again. Returns 0 or -errno. */
int32_t perf_try(const struct perf_code *code);

/* Counts a failure to read an event, and says whether to open it afresh: at once, and then ever
 * more rarely, so that an event that cannot be had costs little. */
static inline bool perf_retry_is_due(uint32_t *failures)
{
    enum { LONGEST_DELAY = 1024 };
    ++*failures;
    return (*failures & (*failures - 1)) == 0 || *failures % LONGEST_DELAY == 0;
}

/* Appends the likely cause of an error from perf_open or perf_map, and the remedy. */
void perf_explain(int32_t error, struct text *message);

/* The number in a file of /proc or /sys. False if there is none. */
bool perf_read_setting(const char *path, int64_t *value);

/* Reading from user space. */

size_t perf_page_size(void);

/* Maps an event's page over `address`. Returns 0 or -errno. */
int32_t perf_map(int32_t descriptor, void *address);

/* Like perf_open, and maps the event's page over `address`. The page keeps the event alive, so the
 * descriptor may be closed once the group is whole. A forked child has a hole in its place. */
int32_t perf_open_mapped(const struct perf_code *code, int32_t leader, void *address);

/* Maps a page of zeros that the kernel zeroes again in a forked child, which so learns that the
 * events' pages are gone. Returns 0 or -errno. */
int32_t perf_map_state_page(void *address);

/* Page faults have no register. So the kernel is made to write an empty sample for each into a ring
 * that it overwrites, and the ring's head, which never wraps, counts them without a system call. */
enum { PERF_FAULT_RING_PAGES = 2 };

/* For the calling thread's faults in user mode. Leaves no descriptor. Returns 0 or -errno. */
int32_t perf_map_fault_ring(void *address);

static inline uint64_t perf_faults_at(uint64_t ring_head)
{
    return ring_head / sizeof(struct perf_event_header);
}

/* Puts inaccessible memory in the place of pages, which ends their events. */
void perf_unmap(void *address, size_t pages);

/* Whether this thread may read the event's register just now. */
bool perf_page_is_readable(const volatile struct perf_event_mmap_page *page);

struct perf_reading {
    uint64_t total;
    uint64_t raw;       /* the register as it was read; 0 unless `on_hardware` */
    uint64_t idle_time; /* grows while the thread runs and the event does not */
    uint32_t sequence;  /* changes at every context switch */
    bool on_hardware;   /* if not, `total` is what it was when the event last stopped */
};

enum perf_reader { PERF_OWNER, PERF_OTHER_THREAD };

/* False if the page never held still, and for another thread while the event is on hardware. */
bool perf_page_read(const volatile struct perf_event_mmap_page *page, enum perf_reader reader,
                    struct perf_reading *reading);

/* The register is signed and `width` bits wide; what lies above those bits is undefined. */
static inline uint64_t perf_total(int64_t offset, uint64_t raw, uint32_t width)
{
    const uint32_t spare_bits = (64 - width) % 64;
    return (uint64_t)offset + (uint64_t)((int64_t)(raw << spare_bits) >> spare_bits);
}

/* Waits for earlier instructions, then reads a register. Its number is a page's `index` less 1. */
uint64_t perf_read_register(uint32_t number);

/* Reading by system call. */

/* Kept at a high number, out of the program's way. The program may still close or reuse it, so it
 * is identified before each use. All zeros means closed. */
struct perf_descriptor {
    uint64_t id;
    int32_t number;
};

/* Returns 0 or -errno. */
int32_t perf_descriptor_open(struct perf_descriptor *descriptor, const struct perf_code *code);
/* Likewise for the result of any perf_event_open, which it closes. */
int32_t perf_descriptor_adopt(struct perf_descriptor *descriptor, int32_t low);
bool perf_descriptor_is_ours(const struct perf_descriptor *descriptor);
/* From any thread. False if the descriptor is lost, or the event has lost its counter. */
bool perf_descriptor_read(const struct perf_descriptor *descriptor, struct perf_reading *reading);
void perf_descriptor_close(struct perf_descriptor *descriptor);

#endif

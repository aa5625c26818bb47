/* A model of an x86-64 PMU and of the kernel code that drives it, for machines that have none.
 *
 * It supervises a program through ptrace. It answers perf_event_open for hardware events with a
 * memory file that stands for the event's page, and single-steps a thread that has one: the steps
 * are the true count, and rdpmc and cpuid are emulated. The program under test is not changed. */
#ifndef TESTS_PMU_MODEL_H
#define TESTS_PMU_MODEL_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
    MODEL_FAILURE = 99, /* the exit status when the model itself fails */
    FIXED_REGISTER = 0x40000000,
    GENERAL_REGISTERS = 8,
    ANY_REGISTER = -1,
};

struct model_options {
    const char *vendor;
    uint32_t family;
    uint32_t model;
    bool guest;
    bool has_serialize;
    uint64_t interrupt_config; /* the one raw event that counts interrupts */
    uint64_t width;
    const char *devices; /* stands in for /sys/bus/event_source/devices */
    uint64_t refusal;    /* the errno of every hardware perf_event_open, or 0 */
    uint64_t locked_pages;
    bool rdpmc_off;
    bool dead;            /* events open but never count */
    bool dead_interrupts; /* the interrupt event alone never counts */
    uint64_t flip_after;  /* how many processes end before that is reversed; 0 for never */
    uint64_t held;        /* registers that others have for good, as the NMI watchdog has one */
    bool slots_held;
    bool step_from_start;
    bool step_while_open;
    bool skip_to_read;
    uint64_t measuring_call;

    /* Disturbances, as the mean number of instructions between two; 0 for none. */
    uint64_t interrupts;
    uint64_t exceptions;
    uint64_t switches;
    uint64_t wraps;
    uint64_t outages;
    uint64_t evictions;
    uint64_t migrations; /* between a hybrid's cores of PMU types 4 and 10 */
    uint64_t skids;      /* in reads, not instructions */
    bool page_faults;    /* each real one adds one to the count of instructions */
    bool spec_lock_map;
    bool exact_interrupts; /* interrupts add nothing to the count of instructions */
    uint64_t seed;
    FILE *log;
};

extern struct model_options options;

/* What has happened on a thread while an event was on hardware. */
struct activity {
    uint64_t instructions; /* truly executed */
    uint64_t overcount;    /* what the hardware wrongly adds to them */
    uint64_t interrupts;
    uint64_t exceptions;
    uint64_t speculated_locks;
    uint64_t locked; /* instructions with that prefix */
};

struct model_event;

/* A kind of event. A file in this folder adds one with REGISTER_SOURCE. As on real hardware, a raw
 * event that no source claims opens and stays at 0. */
struct event_source {
    bool (*claims)(const struct perf_event_attr *attributes);
    uint64_t (*count)(const struct model_event *event);
    int64_t selector; /* what rdpmc calls its register, or ANY_REGISTER */
    /* If not NULL: what rdpmc gives, in place of a biased count. */
    uint64_t (*raw)(const struct model_event *event);
};

void source_register(const struct event_source *source);

#define REGISTER_SOURCE(source)                                                                    \
    __attribute__((constructor)) static void register_##source(void)                               \
    {                                                                                              \
        source_register(&(source));                                                                \
    }

/* NULL if there is no such event. */
const struct event_source *source_for(const struct perf_event_attr *attributes);
bool is_raw_event(const struct perf_event_attr *attributes);

struct model_event {
    struct model_event *next; /* in order of opening */
    struct model_event *leader;
    const struct event_source *source;
    struct perf_event_attr attributes;
    pid_t thread; /* 0 once that has gone */
    uint64_t id;
    struct activity activity; /* since it was opened or reset */
    struct activity at_load;  /* what that was when it last got its register */
    uint64_t time_enabled;
    uint64_t time_running;
    bool enabled;
    bool was_reset;
    bool evicted; /* pinned, and once found no register */
    bool on_hardware;
    uint32_t selector;
    uint64_t bias;       /* the count less the signed register */
    uint64_t reload_due; /* the count at which the kernel answers an overflow */

    int32_t file; /* the model's own descriptor of the page */
    ino_t inode;
    bool mapped;
    struct perf_event_mmap_page *page;
};

struct model_thread {
    struct model_thread *next;
    pid_t id;
    bool stepped;
    bool skips_to_read; /* it is not stepped until it reads a descriptor */
    bool measuring;     /* it is between two measuring calls */
    uint64_t measured_steps;
    uint64_t eventless_steps;
    bool descheduled;
    bool on_small_core;
    uint64_t outage_left;  /* instructions for which others still hold the counters */
    int32_t fault_counter; /* a real perf event on it, or 0 */
    uint64_t faults;

    /* The tracer's. */
    bool started;
    bool in_call;
    bool entering_handler;
    uint64_t step_address;
    bool step_repeats;
    bool step_locks;
    const char *serializer; /* the last one executed */
    uint64_t steps_since_serializer;

    /* The system call in progress. */
    struct user_regs_struct entry;
    bool answered;
    int64_t answer;
    struct model_event *opening;
};

/* pmu.c: events, registers and pages. */
extern struct model_event *events;
void pmu_add(struct model_event *event);
/* Forgets the events that nobody has open or mapped. */
void pmu_collect(void);
bool pmu_has_events(const struct model_thread *thread);
void pmu_detach(const struct model_thread *thread);
/* Takes a thread's events off hardware and puts back those that should be on, as the kernel does.
 */
void pmu_reschedule(const struct model_thread *thread);
void pmu_move_one(const struct model_thread *thread);
void pmu_advance(const struct model_thread *thread, const struct activity *activity);
uint64_t pmu_count(const struct model_event *event);
/* False if rdpmc would fault. */
bool pmu_read_register(const struct model_thread *thread, uint32_t selector, uint64_t *value);

/* noise.c */
uint64_t random_below(uint64_t limit);
/* Adds the page faults that the thread has taken since the last call. */
void count_page_faults(struct model_thread *thread);
/* Counts one instruction, and lets any disturbance that is due follow it. */
void retire(struct model_thread *thread, bool locked);

/* calls.c: the system calls that concern events. */
void call_enter(struct model_thread *thread, struct user_regs_struct *registers);
void call_leave(struct model_thread *thread, struct user_regs_struct *registers);

/* cpuid.c */
void emulate_cpuid(struct user_regs_struct *registers);

/* tracer.c */
int32_t trace_program(char **command);
struct model_thread *thread_find(pid_t id);
void tracee_read(pid_t thread, uint64_t address, void *buffer, size_t size);
void tracee_write(pid_t thread, uint64_t address, const void *buffer, size_t size);
/* Makes a thread that is leaving a system call do another one first. */
void tracee_call(pid_t thread, uint64_t number, uint64_t first, uint64_t second, uint64_t third);

/* main.c */
void model_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

/* One interface to every counter.
 *
 * The runtime calls `pause` first on entering the shim and `resume` last on leaving it, so a
 * thread's count holds what ran in between and none of the shim's own work. */
#ifndef SHIM_COUNTER_COUNTER_H
#define SHIM_COUNTER_COUNTER_H

#include "shim/common/text.h"
#include "shim/pmu/perf.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    COUNTER_PAGES_PER_THREAD = 3 + PERF_FAULT_RING_PAGES,
    COUNTER_NAME_SIZE = 96,
    COUNTER_EVENT_NAME_SIZE = 32
};

/* One thread's counter. The runtime zeroes it and sets `pages` and `thread_id` before `open`. */
struct counter_thread {
    uint64_t count;      /* so far, interrupts already subtracted where the counter does that */
    uint64_t interrupts; /* so far, with the page faults and exceptions that were subtracted */
    uint32_t flags;      /* enum trace_interval_flag; the runtime clears those it has recorded */
    int32_t thread_id;
    /* Address space in the shim's reserved area, COUNTER_PAGES_PER_THREAD pages, for the counter
     * to map over. */
    void *pages;
    uint64_t resumed_at; /* the raw reading at the last resume */

    /* Private to shim/counter. */
    struct hardware_state *state;
    const struct counter_choice *choice;
    struct perf_descriptor descriptor;
    uint64_t idle_time;
};

enum counter_kind {
    COUNTER_MINUS_INTERRUPTS,
    COUNTER_TRANSLATED,
    COUNTER_INSTRUCTIONS,
    COUNTER_MINUS_EXCEPTIONS,
    COUNTER_CPU_TIME,
    COUNTER_WALL_TIME,
    COUNTER_ZERO,
    COUNTER_NAMED_KINDS,
    /* Any perf event, read from its register or, where that is not allowed, by system call. */
    COUNTER_EVENT_BY_REGISTER = COUNTER_NAMED_KINDS,
    COUNTER_EVENT_BY_DESCRIPTOR,
};

/* What a page fault does to a count of instructions in x86-64 hardware. */
enum page_faults { FAULTS_INCLUDED, FAULTS_SUBTRACTED, FAULTS_ADD_NOTHING };

/* What was settled when the run's first process chose the counter. It is plain data, passed on to
 * every later image, so that choosing and self-testing happen once a run. */
struct counter_choice {
    uint8_t kind;       /* enum counter_kind */
    uint8_t serializer; /* enum serializer */
    bool exact : 1;
    bool mixed_cores : 1;      /* the machine has more than one type of core */
    uint8_t page_faults : 2;   /* enum page_faults */
    bool by_descriptor : 1;    /* instructions:u, where its register may not be read */
    uint32_t interrupt_config; /* the raw event to subtract */
    struct perf_code code;
    char event_name[COUNTER_EVENT_NAME_SIZE];
};
_Static_assert(sizeof(struct counter_choice) <= 64, "it travels in the environment");

struct counter {
    char name[COUNTER_NAME_SIZE];
    const char *unit;        /* see TRACE_FACT_UNIT */
    const char *serializer;  /* the instruction before each register read; NULL if none is read */
    const char *page_faults; /* see TRACE_FACT_PAGE_FAULTS; NULL if they cannot matter */
    bool exact;
    /* The translator keeps `count`. The functions below only flag a thread that has left it. */
    bool translated;
    /* It counts instructions, so the fixed few between a reading and the program are measured by
     * the runtime once and taken off. `pause` up to its reading, and `resume` after its reading,
     * must then run the same number of instructions every time, or make up for the difference. */
    bool needs_calibration;

    /* On the thread itself; the counter starts paused. On failure, -errno, and the other
     * functions still work but flag every interval. */
    int32_t (*open)(struct counter_thread *thread);
    /* From any thread once the owner is dead. `forked`: this is a child's copy of the state. */
    void (*close)(struct counter_thread *thread, bool forked);
    /* These two run on the program's stack and must need little of it. */
    void (*pause)(struct counter_thread *thread);
    void (*resume)(struct counter_thread *thread);
    /* From another thread, at exit: what `count` would be if a resumed owner paused now. */
    bool (*read_other)(const struct counter_thread *thread, uint64_t *count);
};

static inline bool counter_kind_subtracts(enum counter_kind kind)
{
    return kind == COUNTER_MINUS_INTERRUPTS || kind == COUNTER_MINUS_EXCEPTIONS;
}

#endif

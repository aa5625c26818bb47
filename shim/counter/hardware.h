/* Counters that are read from their registers, with no system call.
 *
 * The kernel publishes each event's register and offset in a page, under a sequence number. While
 * that number stands, and no interrupt has been counted, an interval is the difference of two raw
 * readings: this is the fast path, in read_*.S. Otherwise the reader takes a capture, a consistent
 * copy of the page and the registers, and says how many instructions that cost, so that they are
 * taken off again. The latest capture is the base to which later raw readings are added. */
#ifndef SHIM_COUNTER_HARDWARE_H
#define SHIM_COUNTER_HARDWARE_H

#include "shim/counter/counter.h"

/* The instruction that makes a register read wait for the instructions before it. */
enum serializer {
#if defined(__x86_64__)
    SERIALIZER_LFENCE,
    SERIALIZER_CPUID,
    SERIALIZER_MFENCE,
    SERIALIZER_SERIALIZE,
#else
    SERIALIZER_ISB,
#endif
    SERIALIZER_COUNT,
    SERIALIZER_DEFAULT = 0,
};

const char *serializer_name(enum serializer serializer);

/* Fills in the functions for a choice, except `open`. */
void hardware_bind(const struct counter_choice *choice, struct counter *counter);

/* The choice must outlive the thread. Besides the errors of perf_open_mapped: -ENOTTY if reading
 * from user space is switched off, and -EBUSY if the events got no counter. */
int32_t hardware_open(struct counter_thread *thread, const struct counter_choice *choice);

/* Appends the cause of an error from hardware_open, and the remedy. */
void hardware_explain(int32_t error, struct text *message);

/* Between hardware.c and read_*.S. */

struct hardware_reader {
    void (*pause)(struct counter_thread *thread);
    void (*resume)(struct counter_thread *thread);
    /* Fills the state's captures. Negative if an event is off hardware or never held still. */
    int64_t (*capture)(struct counter_thread *thread, struct hardware_state *state);
};

/* By serializer, then for one event or for two. */
extern const struct hardware_reader hardware_readers[SERIALIZER_COUNT][2];

/* Ends an interval from a fresh capture that came `overshoot` instructions later than the fast
 * path's reading. Negative: there is no capture. */
void hardware_finish_pause(struct counter_thread *thread, int64_t overshoot);

/* Readies the fast path for another try at resuming. False: the next interval goes uncounted. */
bool hardware_rearm(struct counter_thread *thread, uint32_t attempt);

/* Runs exactly KNOWN_LOOP_LENGTH instructions an iteration, at least once, and returns. */
enum { KNOWN_LOOP_LENGTH = 2 };
void hardware_known_loop(uint64_t iterations);

#endif

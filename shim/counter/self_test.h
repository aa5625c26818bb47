/* Counts loops of known length with the very functions that hooks use. */
#ifndef SHIM_COUNTER_SELF_TEST_H
#define SHIM_COUNTER_SELF_TEST_H

#include "shim/counter/counter.h"

enum self_test_length {
    SELF_TEST_GLANCE,   /* microseconds: does it count at all? */
    SELF_TEST_BRIEF,    /* a few timer ticks */
    SELF_TEST_THOROUGH, /* for a person who is waiting for the answer */
};

struct self_test {
    uint64_t expected; /* instructions, over all loops */
    int64_t deviation; /* counted less expected, over all loops */
    int64_t worst;     /* the deviation of largest size in one loop */
    uint64_t interrupts;
    uint32_t loops;
    uint32_t short_loops;   /* among those */
    uint32_t flagged_loops; /* the counter was off; they add no deviation */
};

/* For a choice that counts instructions in hardware. Returns 0 or an error of hardware_open. */
int32_t self_test_run(const struct counter_choice *choice, enum self_test_length length,
                      struct self_test *result);

/* Enters one more loop. */
void self_test_add(struct self_test *result, uint64_t expected, int64_t deviation, bool flagged);

/* Whether the counter follows the loops at all. */
bool self_test_counts(const struct self_test *result);

/* Whether it is within one of each loop and of their sum. For a counter that subtracts, enough
 * interrupts must have been seen to tell that each cancels one instruction. */
bool self_test_is_exact(const struct self_test *result, bool subtracts);

/* For instructions-minus-irqs:u. Faults are subtracted only if they are seen to add one each. */
enum page_faults self_test_page_faults(struct counter_choice choice);

/* Opens and closes a choice's events. Returns 0 or an error of hardware_open. */
int32_t self_test_open_only(const struct counter_choice *choice);

enum spec_lock_map { SPEC_LOCK_MAP_UNKNOWN, SPEC_LOCK_MAP_OFF, SPEC_LOCK_MAP_ON };

/* On Zen: whether locked instructions are speculated, which counts some instructions twice. */
enum spec_lock_map self_test_spec_lock_map(void);

#endif

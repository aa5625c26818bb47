/* Whether a hardware counter can be had on this machine, and how far it can be trusted. */
#ifndef SHIM_COUNTER_ASSESS_H
#define SHIM_COUNTER_ASSESS_H

#include "shim/counter/hardware.h"
#include "shim/counter/self_test.h"
#include "shim/event/event.h"
#include "shim/pmu/cpu.h"

#define SERIALIZER_VARIABLE "DETSHIM_SERIALIZE"
#define INTERRUPT_EVENT_VARIABLE "DETSHIM_IRQ_EVENT"

enum { COUNTER_REMARK_SIZE = 512 };

struct hardware_settings {
    enum serializer serializer;
    uint32_t interrupt_config; /* 0: as the table says */
};

/* From the texts in `settings`. False, with a message, if one is invalid. */
bool hardware_settings_parse(event_finder *libpfm, struct hardware_settings *parsed,
                             struct text *message);

struct assessment {
    bool available;
    bool self_tested;
    struct self_test self_test;
    enum spec_lock_map spec_lock_map;
    struct counter_choice choice;
    struct core_type core; /* where the counted program must stay, if `mixed` */
};

/* For the three kinds that count instructions in hardware. `remark` gets the cause and the remedy
 * if the counter is unavailable, or less exact than its name promises. A thorough assessment runs a
 * longer self-test. The caller's affinity is left as it was. */
void assess_instructions(enum counter_kind kind, const struct hardware_settings *options,
                         bool thorough, struct assessment *assessment, struct text *remark);

/* Whether there are hardware counters, but in a guest, which each read of one leaves for
 * microseconds. */
bool assess_rdpmc_is_trapped(void);

/* For any perf event. */
void assess_event(const struct event_spec *event, const struct hardware_settings *options,
                  struct assessment *assessment, struct text *remark);

/* The table's row for the cores in use, or the user's override. */
struct interrupt_event assess_interrupt_event(const struct cpu_identity *cpu,
                                              const struct core_type *core,
                                              const struct hardware_settings *options);

#endif

/* The plan of a fragment: which instructions it takes, and where its basic blocks start. */
#ifndef SHIM_TRANSLATE_BUILD_PLAN_H
#define SHIM_TRANSLATE_BUILD_PLAN_H

#include "shim/translate/cache/cache.h"
#include "shim/translate/probe_clients.h"

enum {
    STOLEN_REGISTERS = 1 << R10 | 1 << R11,
    /* The instructions that run in the cache much as the program has them. */
    KINDS_COPIED = 1 << INSTRUCTION_PLAIN | 1 << INSTRUCTION_NOTHING | 1 << INSTRUCTION_POP_FLAGS |
                   1 << INSTRUCTION_HALT,
};

enum { NO_STEP = UINT8_MAX };

/* One instruction of the program. Its shape may be only what common_forms_skim tells. */
struct step {
    uintptr_t target; /* of a direct branch */
    struct shape shape;
    struct branch_probes probes;
    uint16_t offset;
    uint8_t skipped; /* instructions of an import's stub that a call goes straight past */
    /* For a direct jump to a step of the same plan, that step's index; otherwise NO_STEP. */
    uint8_t target_step;
    bool starts_block;
    bool verbatim; /* its bytes are its translation */
    bool indirect; /* the program's instruction is, even if the shape is now that of a direct one */
};

/* A word of read-only memory whose value a translation has built in. */
struct constant {
    uintptr_t address;
    uint64_t value;
};

enum { STEP_MOST_CONSTANTS = 3 }; /* an import's stub in two words, and its slot */

/* For a call that goes past a stub. */
struct stub_probes {
    const struct import_stub *logged; /* only if the call is */
    uint32_t counter;
};

struct plan {
    uintptr_t start;
    /* Where control goes after the last step, unless that step says otherwise. With no steps at
     * all, the fragment is only another way into code that is translated elsewhere. */
    uintptr_t continuation;
    bool logs_continuation;
    size_t size;
    size_t step_count;
    bool counted;
    bool names_stolen_register;
    bool changeable;        /* each block must first check that its bytes are still the same */
    uint32_t guarding_keys; /* of changeable code; see keys_guarding */
    uintptr_t away;         /* for OBSTACLE_PAGE_AWAY */
    size_t constant_count;
    struct step steps[FRAGMENT_MOST_STEPS];
    struct stub_probes stubs[FRAGMENT_MOST_STEPS]; /* by step, where that has skipped any */
    struct constant constants[FRAGMENT_MOST_STEPS * STEP_MOST_CONSTANTS];
    uint8_t bytes[FRAGMENT_MOST_BYTES + LONGEST_INSTRUCTION + 1];
};

#endif

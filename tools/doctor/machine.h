/* What a bug report about counters needs to say of the machine. */
#ifndef TOOLS_DOCTOR_MACHINE_H
#define TOOLS_DOCTOR_MACHINE_H

#include "shim/counter/assess.h"

enum { MAX_FINDINGS = 16 };

struct finding {
    const char *key; /* in JSON */
    const char *label;
    char *value;
    char *advice; /* NULL if nothing needs mending */
};

struct machine {
    struct finding findings[MAX_FINDINGS];
    size_t count;
};

/* `instructions` is the assessment of instructions:u. */
void machine_examine(const struct hardware_settings *settings,
                     const struct assessment *instructions, struct machine *machine);
void machine_free(struct machine *machine);

#endif

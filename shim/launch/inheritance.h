/* What one image hands to the next, in the variable DETSHIM_INHERIT.
 *
 * The value is a structure spelt in the letters a to p and padded, so that it has the same length,
 * and costs the same to copy or decode, in every run. It also stays in the program's environment,
 * for the sake of execs that the shim does not see. */
#ifndef SHIM_LAUNCH_INHERITANCE_H
#define SHIM_LAUNCH_INHERITANCE_H

#include "include/detshim_trace.h"
#include "shim/base/memory.h"
#include "shim/core/lifecycle.h"
#include "shim/counter/counter.h"
#include "shim/launch/event_lookup.h"

#include <limits.h>

#define INHERITANCE_VARIABLE "DETSHIM_INHERIT"

enum { PROCESS_NAME_SIZE = 16 };

struct inheritance {
    uint16_t size;       /* of what comes before the folder: it tells another version's apart */
    uint8_t event_count; /* of known_events, which follow the folder's name and its padding */
    uint8_t in_first_process;
    int32_t restarted_id; /* the process that has re-executed itself, or 0 */
    uint64_t run_id;      /* 0 before the run has started */
    struct trace_identity identity;
    struct counter_choice choice;
    uint64_t elapsed; /* of the defused clock */
    char name[PROCESS_NAME_SIZE];
    char folder[PATH_MAX + sizeof known_events.events];
};

/* False if the environment has none that is usable. */
bool inheritance_read(char *const *environment, struct inheritance *inheritance);

/* Makes its events this image's known_events. */
void inheritance_take_events(const struct inheritance *inheritance);

/* The entry for the environment, in `storage`; or NULL. */
char *inheritance_spell(const struct inheritance *inheritance, struct area *storage);

/* What this process hands to a child of that identity. */
void inheritance_for_child(struct inheritance *inheritance, struct trace_identity identity);

/* Takes over the entry in the program's own environment. */
void inheritance_start(char **environment);

extern const struct lifecycle inheritance_lifecycle;

#endif

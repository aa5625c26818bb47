/* Finding undocumented events. Hardware counts whatever it has for a selector and ignores mask
 * bits that mean nothing, so every selector is tried with all of its mask, and then the live ones
 * with each bit alone. */
#ifndef TOOLS_PERF_EVENTS_SCAN_H
#define TOOLS_PERF_EVENTS_SCAN_H

#include "tools/launch/child.h"
#include "tools/perf/events/describe.h"

struct scan_request {
    const struct event_target *target;
    uint32_t first_selector;
    uint32_t last_selector;
    uint32_t batch_size;         /* events in one run of the program */
    struct event_spec reference; /* counted in every run, to compare magnitudes with */
    struct child_request program;
    bool json;
};

/* `06-0b`, `0x06..0x0b` or one selector; always hexadecimal. */
bool scan_parse_range(const char *text, struct scan_request *request, struct text *message);

/* Prints what it finds, and returns the command's exit status. */
int32_t scan_run(const struct scan_request *request);

#endif

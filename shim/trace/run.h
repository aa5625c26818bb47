/* What the processes of one run share. */
#ifndef SHIM_TRACE_RUN_H
#define SHIM_TRACE_RUN_H

#include <stdbool.h>
#include <stdint.h>

/* The run that this image belongs to. */
struct trace_run {
    uint64_t id;
    const char *folder; /* empty if the run has none */
};

extern struct trace_run trace_run;

/* True for the first caller in the whole run that names this topic, and also if that cannot be
 * told. It keeps a hundred processes with one trouble from printing a hundred warnings. */
bool trace_run_claim(const char *topic);

#endif

/* What `detshim events` prints. */
#ifndef TOOLS_PERF_EVENTS_DESCRIBE_H
#define TOOLS_PERF_EVENTS_DESCRIBE_H

#include "tools/perf/names/libpfm.h"
#include "tools/render/json.h"

/* The CPU that is asked about. */
struct event_target {
    struct event_context context;
    struct libpfm_model model; /* its name is NULL if libpfm4 has none */
};

/* Sets name, type, config, config1 and config2, unless the object is NULL. */
void describe_encoding(json_t *object, const struct event_spec *event);

/* Each event taken apart: its attributes, its register's fields and its names. */
void describe_events(const struct event_target *target, const struct event_spec *events,
                     size_t count, bool json);

/* On one line that the parser reads without libpfm4 or sysfs. */
void describe_numerically(const struct event_spec *event);

/* A vendor's register, field by field. */
void describe_layout(enum event_vendor vendor, bool json);

/* libpfm4's names for a raw event, separated by commas. Free it. */
char *describe_names(const struct libpfm_name *names, size_t name_count,
                     const struct event_spec *event);

#endif

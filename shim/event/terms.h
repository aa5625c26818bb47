/* Events written as register contents: `r01cb`, `event=0xcb,umask=1` and `cpu/event=0xcb/`. */
#ifndef SHIM_EVENT_TERMS_H
#define SHIM_EVENT_TERMS_H

#include "shim/event/event.h"

/* `r` and hexadecimal digits. Sets the config alone. */
enum event_lookup event_terms_raw(struct span name, struct event_spec *event, struct text *message);

/* Terms for the named PMU. With an empty name, they are for the CPU's cores. */
bool event_terms_encode(const struct event_context *context, struct span device_name,
                        struct span terms, struct event_spec *event, struct text *message);

/* An event that some PMU defines in sysfs, written without that PMU. */
enum event_lookup event_terms_defined(const struct event_context *context, struct span name,
                                      struct event_spec *event, struct text *message);

/* Whether it is `name=value`, or a name such as `edge` that some vendor's register has. */
bool event_terms_is_term(struct span text);

/* What precedes the `=`. */
struct span event_terms_key(struct span term);

/* Whether one of the comma-separated terms has that key. */
bool event_terms_contain(struct span terms, struct span key);

#endif

/* Each vendor's event select register, and the kernel's notation for a field of it. */
#ifndef SHIM_EVENT_LAYOUT_H
#define SHIM_EVENT_LAYOUT_H

#include "shim/event/event.h"

/* Who decides a field's value. The kernel ignores what a config has in the others' bits. */
enum event_field_source {
    EVENT_FIELD_TERM,        /* the event's config */
    EVENT_FIELD_UNLESS_FLAG, /* the kernel sets it unless the event has `flag`, which may be 0 */
    EVENT_FIELD_WITH_FLAG,   /* the kernel sets it if the event has `flag` */
};

struct event_field {
    const char *name;
    const char *bits; /* as in sysfs: "config:0-7,32-35" */
    const char *meaning;
    enum event_field_source source;
    uint32_t flag; /* enum perf_exclusion */
};

struct event_layout {
    const char *vendor;
    const char *register_name;
    const struct event_field *fields; /* from the lowest bit, then those of config1 */
    size_t field_count;
};

/* Bits of one config word. A value fills them from the lowest. */
struct event_bits {
    uint32_t word;
    uint64_t mask;
};

/* EVENT_VENDOR_HOST is replaced by this machine's vendor. */
enum event_vendor event_vendor_resolve(enum event_vendor vendor);
const struct event_layout *event_layout_of(enum event_vendor vendor);
/* NULL unless the field exists and an event may set it. */
const struct event_field *event_layout_term(const struct event_layout *layout, struct span name);

/* 0 for "config", 1 for "config1" and so on; EVENT_CONFIG_WORDS for any other name. */
uint32_t event_config_word(struct span name);

/* The mask is 0 if the notation is invalid. */
struct event_bits event_bits_parse(struct span notation);

/* The field may be NULL. */
static inline struct event_bits event_field_bits(const struct event_field *field)
{
    return event_bits_parse(span_of(field ? field->bits : ""));
}

/* False if the value does not fit. */
bool event_bits_store(struct event_bits bits, uint64_t value, uint64_t *config);
uint64_t event_bits_load(struct event_bits bits, const uint64_t *config);

#endif

/* The event select register as the kernel would program it. */
#ifndef TOOLS_PERF_NAMES_REGISTER_H
#define TOOLS_PERF_NAMES_REGISTER_H

#include "shim/event/layout.h"

/* The bits of `config` that the kernel takes from an event. */
static inline uint64_t event_layout_term_mask(const struct event_layout *layout)
{
    uint64_t mask = 0;
    for (size_t index = 0; index < layout->field_count; index++) {
        const struct event_bits bits = event_field_bits(&layout->fields[index]);
        mask |= layout->fields[index].source == EVENT_FIELD_TERM && !bits.word ? bits.mask : 0;
    }
    return mask;
}

/* Those bits, with the ones that the kernel sets itself. */
static inline uint64_t event_layout_register(const struct event_layout *layout,
                                             const struct event_spec *event)
{
    uint64_t value = event->config[0] & event_layout_term_mask(layout);
    for (size_t index = 0; index < layout->field_count; index++) {
        const struct event_field *const field = &layout->fields[index];
        const bool flagged = event->flags & field->flag;
        if (field->source == (flagged ? EVENT_FIELD_WITH_FLAG : EVENT_FIELD_UNLESS_FLAG))
            value |= event_field_bits(field).mask;
    }
    return value;
}

#endif

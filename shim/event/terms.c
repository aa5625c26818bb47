#include "shim/event/terms.h"

#include "shim/common/system.h"
#include "shim/event/generic.h"
#include "shim/event/layout.h"

#include <string.h>

struct encoder {
    const struct event_context *context;
    struct pmu_device device;
    /* In place of a core PMU that this machine lacks; otherwise sysfs describes the fields. */
    const struct event_layout *layout;
    struct event_spec *event;
    struct text *message;
};

enum event_lookup event_terms_raw(struct span name, struct event_spec *event, struct text *message)
{
    if (name.length < 2 || (name.data[0] != 'r' && name.data[0] != 'R'))
        return EVENT_UNKNOWN;
    struct span digits = {name.data + 1, name.length - 1};
    if (digits.length > 2 && span_equals_ignoring_case((struct span){digits.data, 2}, "0x"))
        digits = (struct span){digits.data + 2, digits.length - 2};
    if (span_to_number_in_base(digits, 16, &event->config[0]))
        return EVENT_FOUND;
    if (name.data[1] < '0' || name.data[1] > '9')
        return EVENT_UNKNOWN;
    text_format(message, "'%.*s' is not a hexadecimal number of up to 16 digits",
                (int)digits.length, digits.data);
    return EVENT_INVALID;
}

struct span event_terms_key(struct span term)
{
    const char *const equals = memchr(term.data, '=', term.length);
    return equals ? span_trim((struct span){term.data, (size_t)(equals - term.data)}) : term;
}

static struct span value_text(struct span term)
{
    const char *const equals = memchr(term.data, '=', term.length);
    if (!equals)
        return span_of("1");
    return span_trim((struct span){equals + 1, (size_t)(term.data + term.length - equals - 1)});
}

bool event_terms_contain(struct span terms, struct span key)
{
    for (struct span term; span_next_item(&terms, ",", &term);)
        if (spans_equal_ignoring_case(event_terms_key(term), key))
            return true;
    return false;
}

bool event_terms_is_term(struct span text)
{
    size_t length = 0;
    while (length < text.length && !strchr("=:/", text.data[length]))
        length++;
    if (length < text.length && text.data[length] != ':')
        return text.data[length] == '=';
    const struct span key = span_trim((struct span){text.data, length});
    return event_layout_term(event_layout_of(EVENT_VENDOR_INTEL), key) ||
           event_layout_term(event_layout_of(EVENT_VENDOR_ARM), key);
}

static struct event_bits find_bits(const struct encoder *encoder, struct span key)
{
    char buffer[PMU_FILE_SIZE];
    const uint32_t word = event_config_word(key);
    if (word < EVENT_CONFIG_WORDS)
        return (struct event_bits){word, UINT64_MAX};
    if (!encoder->layout)
        return event_bits_parse(pmu_read(&encoder->device, "format", key, buffer));
    return event_field_bits(event_layout_term(encoder->layout, key));
}

static void explain_unknown_term(const struct encoder *encoder, struct span key)
{
    struct text *const message = encoder->message;
    text_format(message, "unknown term '%.*s'; %s has", (int)key.length, key.data,
                encoder->layout ? encoder->layout->vendor : encoder->device.name);
    if (encoder->layout) {
        for (size_t i = 0; i < encoder->layout->field_count; i++)
            if (encoder->layout->fields[i].source == EVENT_FIELD_TERM)
                text_format(message, " %s,", encoder->layout->fields[i].name);
    } else {
        pmu_list_fields(&encoder->device, message);
    }
    text_append(message, " config, config1, config2 and name");
}

static bool read_value(const struct encoder *encoder, struct span term, uint64_t largest,
                       uint64_t *value)
{
    const struct span key = event_terms_key(term);
    const struct span text = value_text(term);
    if (largest > 1 && key.length == term.length)
        text_format(encoder->message, "'%.*s' needs a value, as in %.*s=1", (int)key.length,
                    key.data, (int)key.length, key.data);
    else if (!span_to_number(text, value))
        text_format(encoder->message, "%.*s needs a decimal or 0x number, not '%.*s'",
                    (int)key.length, key.data, (int)text.length, text.data);
    else if (*value > largest)
        text_format(encoder->message, "%.*s=%.*s is too large: the most is 0x%lx", (int)key.length,
                    key.data, (int)text.length, text.data, largest);
    else
        return true;
    return false;
}

static enum event_lookup apply_field(const struct encoder *encoder, struct span term)
{
    const struct event_bits bits = find_bits(encoder, event_terms_key(term));
    if (!bits.mask)
        return EVENT_UNKNOWN;
    static const uint64_t all_set[EVENT_CONFIG_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    uint64_t value = 0;
    if (!read_value(encoder, term, event_bits_load(bits, all_set), &value))
        return EVENT_INVALID;
    event_bits_store(bits, value, encoder->event->config);
    return EVENT_FOUND;
}

/* Terms that are no part of a config. A sampling period has no bearing on counting. */
static enum event_lookup apply_setting(const struct encoder *encoder, struct span term)
{
    const struct span key = event_terms_key(term);
    struct span name = value_text(term);
    if (key.length < term.length && span_equals_ignoring_case(key, "name") && name.length) {
        if (name.length > 2 && name.data[0] == '\'' && name.data[name.length - 1] == '\'')
            name = (struct span){name.data + 1, name.length - 2};
        struct text text = text_in(encoder->event->name, sizeof encoder->event->name);
        text_append_span(&text, name);
        return EVENT_FOUND;
    }
    const bool is_type = span_equals_ignoring_case(key, "type");
    if (!is_type && !span_equals_ignoring_case(key, "period") &&
        !span_equals_ignoring_case(key, "freq"))
        return EVENT_UNKNOWN;
    uint64_t value = 0;
    if (!read_value(encoder, term, is_type ? INT32_MAX : UINT64_MAX, &value))
        return EVENT_INVALID;
    if (is_type)
        encoder->event->type = (uint32_t)value;
    return EVENT_FOUND;
}

static enum event_lookup apply_definition(const struct encoder *encoder, struct span name)
{
    char buffer[PMU_FILE_SIZE];
    if (encoder->layout)
        return EVENT_UNKNOWN;
    struct span terms = pmu_read(&encoder->device, "events", name, buffer);
    /* Files such as energy-pkg.scale lie beside the definitions. */
    if (!memchr(terms.data, '=', terms.length))
        return EVENT_UNKNOWN;
    for (struct span term; span_next_item(&terms, ",", &term);) {
        /* The kernel writes `?` for a value that it leaves to the user. */
        if (span_equals_ignoring_case(value_text(term), "?"))
            continue;
        enum event_lookup result = apply_field(encoder, term);
        if (result == EVENT_UNKNOWN)
            result = apply_setting(encoder, term);
        if (result == EVENT_UNKNOWN)
            explain_unknown_term(encoder, event_terms_key(term));
        if (result != EVENT_FOUND)
            return EVENT_INVALID;
    }
    return EVENT_FOUND;
}

static enum event_lookup apply_generic_name(const struct encoder *encoder, struct span name)
{
    struct event_spec generic = {0};
    const enum event_lookup result = event_find_generic(name, &generic, encoder->message);
    if (result != EVENT_FOUND)
        return result;
    const bool is_software = generic.type == PERF_TYPE_SOFTWARE;
    if (is_software ? encoder->device.type != PERF_TYPE_SOFTWARE : !encoder->device.is_core)
        return EVENT_UNKNOWN;
    encoder->event->type = generic.type;
    encoder->event->config[0] = generic.config[0];
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    if (!is_software && event_find_cores(encoder->context, cores) > 1)
        encoder->event->config[0] |= (uint64_t)encoder->device.type << PERF_CORE_TYPE_SHIFT;
    return EVENT_FOUND;
}

static bool apply_term(const struct encoder *encoder, struct span term)
{
    const struct span key = event_terms_key(term);
    enum event_lookup result = apply_field(encoder, term);
    if (result == EVENT_UNKNOWN)
        result = apply_setting(encoder, term);
    if (result == EVENT_UNKNOWN)
        result = apply_definition(encoder, term);
    if (result == EVENT_UNKNOWN)
        result = apply_generic_name(encoder, term);
    if (result == EVENT_UNKNOWN && key.length == term.length)
        result = event_terms_raw(term, encoder->event, encoder->message);
    if (result == EVENT_UNKNOWN)
        explain_unknown_term(encoder, key);
    return result == EVENT_FOUND;
}

static bool apply_terms(const struct encoder *encoder, struct span terms)
{
    for (struct span term; span_next_item(&terms, ",", &term);) {
        const struct span key = event_terms_key(term);
        if (event_terms_contain(terms, key)) {
            text_format(encoder->message, "'%.*s' is given twice", (int)key.length, key.data);
            return false;
        }
        if (!apply_term(encoder, term))
            return false;
    }
    return true;
}

/* Without a PMU nothing can be counted, but an encoding can still be shown. Terms that this
 * machine's vendor lacks are then read with Intel's layout, which has the most fields. */
static enum event_vendor vendor_for_terms(enum event_vendor named, struct span terms)
{
    const enum event_vendor vendor = event_vendor_resolve(named);
    for (struct span term; named == EVENT_VENDOR_HOST && span_next_item(&terms, ",", &term);)
        if (!event_layout_term(event_layout_of(vendor), event_terms_key(term)) &&
            event_layout_term(event_layout_of(EVENT_VENDOR_INTEL), event_terms_key(term)))
            return EVENT_VENDOR_INTEL;
    return vendor;
}

static bool choose_device(struct encoder *encoder, struct span name, struct span terms)
{
    if (name.length && pmu_find(encoder->context->devices, name, &encoder->device) &&
        (!encoder->device.is_core || encoder->context->vendor == EVENT_VENDOR_HOST))
        return true;
    if (name.length && !span_equals_ignoring_case(name, "cpu"))
        return false;
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    if (event_find_cores(encoder->context, cores)) {
        encoder->device = cores[0];
        return true;
    }
    encoder->device = (struct pmu_device){.name = "cpu", .type = PERF_TYPE_RAW, .is_core = true};
    encoder->event->vendor = vendor_for_terms(encoder->context->vendor, terms);
    encoder->layout = event_layout_of(encoder->event->vendor);
    return true;
}

/* `cycles/name=ticks/`: a generic event stands where the PMU would. */
static bool encode_generic_with_settings(const struct encoder *encoder, struct span name,
                                         struct span terms)
{
    enum event_lookup result = event_find_generic(name, encoder->event, encoder->message);
    if (result == EVENT_UNKNOWN)
        text_format(encoder->message, "there is no PMU '%.*s' in %s", (int)name.length, name.data,
                    encoder->context->devices ? encoder->context->devices : PERF_DEVICES);
    for (struct span term; result == EVENT_FOUND && span_next_item(&terms, ",", &term);) {
        result = apply_setting(encoder, term);
        if (result == EVENT_UNKNOWN)
            text_format(encoder->message, "a generic event takes no term '%.*s'", (int)term.length,
                        term.data);
    }
    return result == EVENT_FOUND;
}

bool event_terms_encode(const struct event_context *context, struct span device_name,
                        struct span terms, struct event_spec *event, struct text *message)
{
    struct encoder encoder = {.context = context, .event = event, .message = message};
    if (!choose_device(&encoder, device_name, terms))
        return encode_generic_with_settings(&encoder, device_name, terms);
    event->type = encoder.device.type;
    struct span unread = terms;
    if (!span_next_item(&unread, ",", &(struct span){0})) {
        text_append(message, "there are no terms between the slashes");
        return false;
    }
    if (!apply_terms(&encoder, terms))
        return false;
    if (device_name.length || event_terms_contain(terms, span_of("event")) ||
        event_terms_contain(terms, span_of("config")))
        return true;
    text_append(message, "the term 'event=' is missing");
    return false;
}

enum event_lookup event_terms_defined(const struct event_context *context, struct span name,
                                      struct event_spec *event, struct text *message)
{
    struct encoder encoder = {.context = context, .event = event, .message = message};
    if (!pmu_find_defining(context->devices, name, context->vendor == EVENT_VENDOR_HOST,
                           &encoder.device))
        return EVENT_UNKNOWN;
    event->type = encoder.device.type;
    return apply_definition(&encoder, name);
}

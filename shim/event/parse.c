/* From one event's text to its encoding: the modifiers, and the order in which names are tried. */
#include "shim/event/event.h"

#include "shim/common/system.h"
#include "shim/event/generic.h"
#include "shim/event/terms.h"

#include <string.h>

enum {
    LEVELS = PERF_EXCLUDE_USER | PERF_EXCLUDE_KERNEL | PERF_EXCLUDE_HYPERVISOR,
    SIDES = PERF_EXCLUDE_HOST | PERF_EXCLUDE_GUEST,
};

/* `u` sets all three exclusions of LEVELS and then clears its own; so `uk` leaves only the
 * hypervisor excluded. `H` and `G` do the same with SIDES. */
struct modifier {
    const char *letters;
    uint32_t includes;
    uint32_t sets;
};

/* As in perf, h and H differ. The last row is about sampling and has no bearing on counting. */
static const struct modifier modifiers[] = {
    {"uU", PERF_EXCLUDE_USER, LEVELS | EVENT_LEVELS_GIVEN},
    {"kK", PERF_EXCLUDE_KERNEL, LEVELS | EVENT_LEVELS_GIVEN},
    {"h", PERF_EXCLUDE_HYPERVISOR, LEVELS | EVENT_LEVELS_GIVEN},
    {"H", PERF_EXCLUDE_HOST, SIDES | EVENT_SIDES_GIVEN},
    {"gG", PERF_EXCLUDE_GUEST, SIDES | EVENT_SIDES_GIVEN},
    {"iI", 0, PERF_EXCLUDE_IDLE},
    {"dD", 0, EVENT_PINNED},
    {"pPsSwW:", 0, 0},
};

static bool apply_modifiers(struct span letters, struct event_spec *event, struct text *reason)
{
    uint32_t included = event->flags & EVENT_LEVELS_GIVEN ? ~event->flags & LEVELS : 0;
    for (size_t i = 0; i < letters.length; i++) {
        size_t row = 0;
        while (row < ARRAY_LENGTH(modifiers) && !strchr(modifiers[row].letters, letters.data[i]))
            row++;
        if (row == ARRAY_LENGTH(modifiers)) {
            const size_t colon = letters.data[0] == ':';
            text_format(reason, "unknown modifier '%.*s'; use u for user mode or k for the kernel",
                        (int)(letters.length - colon), letters.data + colon);
            return false;
        }
        included |= modifiers[row].includes;
        event->flags |= modifiers[row].sets;
    }
    event->flags &= ~included;
    return true;
}

/* Cuts `text` before `at` and returns the rest. With NULL, the rest is empty. */
static struct span split_off(struct span *text, const char *at)
{
    const char *const end = text->data + text->length;
    if (!at)
        return (struct span){end, 0};
    *text = span_trim((struct span){text->data, (size_t)(at - text->data)});
    return (struct span){at, (size_t)(end - at)};
}

/* Where a last `:u`, `:uk` or the like starts. Other letters may be libpfm4's, such as `:i`. */
static const char *find_levels(struct span name)
{
    size_t at = name.length;
    while (at && strchr("uUkKpP", name.data[at - 1]))
        at--;
    return at > 1 && at < name.length && name.data[at - 1] == ':' ? name.data + at - 1 : NULL;
}

static enum event_lookup with_modifiers(enum event_lookup result, struct span letters,
                                        struct event_spec *event, struct text *reason)
{
    if (result != EVENT_FOUND)
        return result;
    if (letters.length == 1 && letters.data[0] == ':') {
        text_append(reason, "a modifier such as u must follow the ':'");
        return EVENT_INVALID;
    }
    return apply_modifiers(letters, event, reason) ? EVENT_FOUND : EVENT_INVALID;
}

/* Names without a colon of their own. */
static enum event_lookup find_plain(const struct event_context *context, struct span name,
                                    struct event_spec *event, struct text *reason)
{
    if (event_terms_is_term(name))
        return event_terms_encode(context, span_of(""), name, event, reason) ? EVENT_FOUND
                                                                             : EVENT_INVALID;
    enum event_lookup result = event_find_generic(name, event, reason);
    if (result == EVENT_UNKNOWN) {
        event->type = PERF_TYPE_RAW;
        result = event_terms_raw(name, event, reason);
    }
    return result == EVENT_UNKNOWN ? event_terms_defined(context, name, event, reason) : result;
}

/* Tracepoints and libpfm4's names. */
static enum event_lookup find_compound(const struct event_context *context, struct span name,
                                       struct event_spec *event, struct text *reason)
{
    const struct span letters = split_off(&name, find_levels(name));
    enum event_lookup result = EVENT_UNKNOWN;
    if (pmu_find_tracepoint(name, &event->config[0])) {
        event->type = PERF_TYPE_TRACEPOINT;
        result = EVENT_FOUND;
    } else if (context->libpfm) {
        result = context->libpfm(name, event, reason);
    }
    if (result == EVENT_UNKNOWN && memchr(name.data, ' ', name.length)) {
        *reason = text_in(reason->data, reason->capacity);
        text_append(reason, "put commas between events");
    }
    if (result == EVENT_UNKNOWN && !reason->length && memchr(name.data, ':', name.length))
        text_append(reason, "a tracepoint needs /sys/kernel/tracing to be readable");
    return with_modifiers(result, letters, event, reason);
}

static enum event_lookup find_with_device(const struct event_context *context, struct span text,
                                          struct event_spec *event, struct text *reason)
{
    struct span terms = split_off(&text, memchr(text.data, '/', text.length));
    terms = (struct span){terms.data + 1, terms.length - 1};
    const struct span closing = split_off(&terms, memchr(terms.data, '/', terms.length));
    if (!event_terms_encode(context, text, terms, event, reason))
        return EVENT_INVALID;
    return with_modifiers(EVENT_FOUND, (struct span){closing.data + 1, closing.length - 1}, event,
                          reason);
}

static bool is_reserved_name(struct span text, struct text *reason)
{
    if (span_equals_ignoring_case(text, "topdown"))
        text_append(reason, "it is a set of events, for `detshim stat` and DETSHIM_EVENTS");
    else if (span_equals_ignoring_case(text, "instructions:soft") ||
             span_equals_ignoring_case(text, "instructions-minus-irqs:u") ||
             span_equals_ignoring_case(text, "instructions-minus-r0420:u"))
        text_append(reason, "it is not a perf event, but a counter for DETSHIM_COUNTER");
    return reason->length;
}

static enum event_lookup find(const struct event_context *context, struct span text,
                              struct event_spec *event, struct text *reason)
{
    if (is_reserved_name(text, reason))
        return EVENT_INVALID;
    if (memchr(text.data, '/', text.length))
        return find_with_device(context, text, event, reason);
    struct span name = text;
    const struct span letters = split_off(&name, memchr(text.data, ':', text.length));
    const enum event_lookup result = find_plain(context, name, event, reason);
    if (result == EVENT_UNKNOWN)
        return find_compound(context, text, event, reason);
    return with_modifiers(result, letters, event, reason);
}

static bool takes_core_counter(const struct event_context *context, uint32_t type)
{
    if (type < PERF_TYPE_MAX)
        return perf_is_generic(type) || type == PERF_TYPE_RAW;
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    for (size_t left = event_find_cores(context, cores); left; left--)
        if (cores[left - 1].type == type)
            return true;
    return false;
}

static void explain_unknown(struct span item, const char *similar, const struct text *reason,
                            struct text *message)
{
    split_off(&item, find_levels(item));
    text_format(message, "unknown event '%.*s'; ",
                (int)(item.length < EVENT_NAME_SIZE ? item.length : EVENT_NAME_SIZE), item.data);
    if (*similar)
        text_format(message, "did you mean '%s'? ", similar);
    text_append(message, "`detshim events` lists the names");
    if (reason->length)
        text_format(message, " (%s)", reason->data);
}

bool event_list_encode(const struct event_list *list, struct span item, struct event_spec *event,
                       struct text *message)
{
    *event = (struct event_spec){
        .group = list->group_rest.data ? list->group_count : 0,
        .vendor = list->context->vendor,
    };
    char buffer[EVENT_REASON_SIZE];
    struct text reason = text_in(buffer, sizeof buffer);
    const enum event_lookup result = with_modifiers(find(list->context, item, event, &reason),
                                                    list->group_modifiers, event, &reason);
    if (result == EVENT_UNKNOWN)
        explain_unknown(item, event->name, &reason, message);
    if (result != EVENT_FOUND)
        return result == EVENT_INVALID && event_refuse(item, reason.data, message);
    if (!*event->name) { /* the term name= may have set it */
        struct text name = text_in(event->name, sizeof event->name);
        text_append_span(&name, item);
        if (!memchr(item.data, ':', item.length) && list->group_modifiers.length)
            text_append_span(&name, list->group_modifiers);
    }
    if (takes_core_counter(list->context, event->type))
        event->flags |= EVENT_ON_CORE;
    return true;
}

bool event_parse(const struct event_context *context, struct span text, struct event_spec *event,
                 struct text *message)
{
    const size_t length_before = message->length;
    struct event_list list = {.context = context, .rest = text};
    struct span item;
    if (!event_list_next(&list, &item, message)) {
        if (message->length == length_before)
            text_append(message, "no event is named; `detshim events` lists the names");
        return false;
    }
    if (!event_list_encode(&list, item, event, message))
        return false;
    if (event_list_next(&list, &item, message))
        text_format(message, "only one event can be named here, but '%.*s' is a second",
                    (int)item.length, item.data);
    return message->length == length_before;
}

#include "tools/perf/names/libpfm.h"

#include "shim/event/generic.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static struct libpfm_model preferred;
static bool searching;
static enum event_vendor searched_vendor;

/* The variable lets libpfm4 encode for other CPUs than this one. It is read once, and programs
 * that we start must not see it. */
static bool initialise(void)
{
    static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
    static bool ready;
    if (!ready) {
        const bool was_set = getenv(variable) != NULL;
        setenv(variable, "1", 0);
        ready = pfm_initialize() == PFM_SUCCESS;
        if (!was_set)
            unsetenv(variable);
    }
    return ready;
}

static bool describe_model(int32_t number, struct libpfm_model *model, bool *present)
{
    pfm_pmu_info_t information = {.size = sizeof information};
    if (!initialise() || pfm_get_pmu_info((pfm_pmu_t)number, &information) != PFM_SUCCESS ||
        information.type != PFM_PMU_TYPE_CORE)
        return false;
    *model = (struct libpfm_model){information.name, information.desc, number, EVENT_VENDOR_INTEL};
    if (string_after(information.name, "amd"))
        model->vendor = EVENT_VENDOR_AMD;
    else if (string_after(information.name, "arm"))
        model->vendor = EVENT_VENDOR_ARM;
    *present = information.is_present;
    return true;
}

bool libpfm_find_model(const char *name, struct libpfm_model *model)
{
    bool found = false;
    for (int32_t number = 0; number < PFM_PMU_MAX; number++) {
        struct libpfm_model candidate;
        bool present = false;
        if (!describe_model(number, &candidate, &present) ||
            (name ? strcasecmp(name, candidate.name) != 0 : !present))
            continue;
        /* Intel's architectural events are present beside every model's own. */
        if (!found || model->number == PFM_PMU_INTEL_X86_ARCH)
            *model = candidate;
        found = true;
    }
    return found;
}

char *libpfm_list_models(void)
{
    char *list = xstrdup("");
    for (int32_t number = 0; number < PFM_PMU_MAX; number++) {
        struct libpfm_model model;
        bool present = false;
        if (describe_model(number, &model, &present))
            list = reconcat(list, list, *list ? ", " : "", model.name, NULL);
    }
    return list;
}

void libpfm_prefer_model(const struct libpfm_model *model)
{
    preferred = *model;
}

void libpfm_search_models(enum event_vendor vendor)
{
    searching = true;
    searched_vendor = vendor;
}

static enum event_vendor vendor_of(int32_t event_index)
{
    pfm_event_info_t information = {.size = sizeof information};
    struct libpfm_model model;
    bool present = false;
    return pfm_get_event_info(event_index, PFM_OS_NONE, &information) == PFM_SUCCESS &&
                   describe_model((int32_t)information.pmu, &model, &present)
               ? model.vendor
               : EVENT_VENDOR_HOST;
}

static int32_t encode(const char *name, struct event_spec *event)
{
    struct perf_event_attr attributes = {0};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof request};
    const int32_t result =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (result != PFM_SUCCESS)
        return result;
    event->type = attributes.type;
    event->config[0] = attributes.config;
    event->config[1] = attributes.config1;
    event->config[2] = attributes.config2;
    event->vendor = vendor_of(request.idx);
    if (attributes.exclude_user || attributes.exclude_kernel)
        event->flags |= EVENT_LEVELS_GIVEN | PERF_EXCLUDE_HYPERVISOR |
                        (attributes.exclude_user ? PERF_EXCLUDE_USER : 0) |
                        (attributes.exclude_kernel ? PERF_EXCLUDE_KERNEL : 0);
    return PFM_SUCCESS;
}

/* libpfm4 says only that some attribute is wrong: it is the first that spoils the name. */
static struct span find_bad_attribute(char *name)
{
    char *const model_end = strstr(name, "::");
    char *start = model_end ? model_end + 2 : name;
    for (;;) {
        char *const end = start + strcspn(start, ":.");
        const char separator = *end;
        *end = '\0';
        const int32_t result = encode(name, &(struct event_spec){0});
        *end = separator;
        if (!separator || (result != PFM_SUCCESS && result != PFM_ERR_UMASK))
            return (struct span){start, (size_t)(end - start)};
        start = end + 1;
    }
}

static void explain(int32_t error, char *name, struct text *message)
{
    if (error == PFM_ERR_UMASK) {
        text_append(message, "a unit mask is missing; `detshim events --list` shows them");
        return;
    }
    const struct span part = find_bad_attribute(name);
    text_format(message, "'%.*s' is refused by libpfm4: %s", (int)part.length, part.data,
                pfm_strerror(error));
}

/* `model` may be NULL. */
static enum event_lookup find_in(const char *model, struct span name, struct event_spec *event,
                                 struct text *message)
{
    char *const full_name = string_format("%s%s%.*s", model ? model : "", model ? "::" : "",
                                          (int)name.length, name.data);
    const int32_t result = encode(full_name, event);
    if (result != PFM_SUCCESS && result != PFM_ERR_NOTFOUND)
        explain(result, full_name, message);
    free(full_name);
    if (result == PFM_ERR_NOTFOUND)
        return EVENT_UNKNOWN;
    return result == PFM_SUCCESS ? EVENT_FOUND : EVENT_INVALID;
}

/* libpfm4 numbers models in the order in which it learnt of them. */
static const char *newest_model_with(struct span name)
{
    struct text ignored = text_in((char[1]){0}, 1);
    for (int32_t number = PFM_PMU_MAX; number-- > 0;) {
        struct libpfm_model model;
        bool present = false;
        if (describe_model(number, &model, &present) &&
            (!searched_vendor || model.vendor == searched_vendor) &&
            find_in(model.name, name, &(struct event_spec){0}, &ignored) == EVENT_FOUND)
            return model.name;
    }
    return NULL;
}

static enum event_lookup find_elsewhere(struct span name, struct event_spec *event,
                                        struct text *message)
{
    const char *const model = newest_model_with(name);
    if (model && !searching)
        text_format(message, "other CPUs have it, such as %s", model);
    if (!model || !searching)
        return EVENT_UNKNOWN;
    message_warning("this CPU has no '%.*s'; it is shown as on %s, and --model chooses another CPU",
                    (int)name.length, name.data, model);
    return find_in(model, name, event, message);
}

static enum event_lookup find(struct span name, struct event_spec *event, struct text *message)
{
    /* Given a comma, libpfm4 would encode the first name alone. */
    if (!initialise() || !name.length || memchr(name.data, ',', name.length) ||
        memchr(name.data, ' ', name.length))
        return EVENT_UNKNOWN;
    if (memmem(name.data, name.length, "::", 2))
        return find_in(NULL, name, event, message);
    struct event_spec found = *event;
    const enum event_lookup result = find_in(preferred.name, name, &found, message);
    const bool other_vendor = searched_vendor && found.vendor && found.vendor != searched_vendor;
    if (result == EVENT_UNKNOWN || (result == EVENT_FOUND && other_vendor))
        return find_elsewhere(name, event, message);
    *event = found;
    return result;
}

/* Levenshtein's, whatever the letter case. `known` is shorter than EVENT_NAME_SIZE. */
static size_t edit_distance(struct span typed, struct span known)
{
    enum { CASE_BIT = 'a' - 'A' };
    size_t row[EVENT_NAME_SIZE];
    for (size_t column = 0; column <= known.length; column++)
        row[column] = column;
    for (size_t line = 0; line < typed.length; line++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= known.length; column++) {
            const bool differ = (typed.data[line] ^ known.data[column - 1]) & ~CASE_BIT;
            const size_t replaced = diagonal + differ;
            diagonal = row[column];
            row[column] = MIN(replaced, MIN(row[column], row[column - 1]) + 1);
        }
    }
    return row[known.length];
}

static void suggest_generic_name(struct span name, char similar[EVENT_NAME_SIZE])
{
    size_t least_distance = name.length < 6 ? 2 : 3;
    char buffer[EVENT_NAME_SIZE];
    struct text known = text_in(buffer, sizeof buffer);
    for (uint32_t index = 0; event_generic_name_at(index, &known); index++, known.length = 0) {
        const size_t distance = edit_distance(name, span_of(buffer));
        if (distance < least_distance) {
            least_distance = distance;
            memcpy(similar, buffer, known.length + 1);
        }
    }
}

enum event_lookup libpfm_find(struct span name, struct event_spec *event, struct text *message)
{
    const enum event_lookup result = find(name, event, message);
    if (result == EVENT_UNKNOWN)
        suggest_generic_name(name, event->name);
    return result;
}

void libpfm_write_answer(const char *name)
{
    struct event_answer answer = {.version = EVENT_ANSWER_VERSION};
    struct text reason = text_in(answer.reason, sizeof answer.reason);
    answer.lookup = libpfm_find(span_of(name), &answer.event, &reason);
    fwrite(&answer, sizeof answer, 1, stdout);
}

struct name_list {
    const struct libpfm_model *model;
    struct libpfm_name *names;
    size_t count;
};

static void add_name(struct name_list *list, const char *event, const char *mask,
                     const char *description)
{
    struct libpfm_name name = {.description = description, .event.flags = EVENT_ON_CORE};
    struct text text = text_in(name.event.name, sizeof name.event.name);
    text_format(&text, "%s%s%s", event, mask ? "." : "", mask ? mask : "");
    for (char *letter = text.data; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char *const full_name = string_format("%s::%s", list->model->name, text.data);
    if (!text.overflowed && encode(full_name, &name.event) == PFM_SUCCESS)
        APPEND(list->names, list->count, name);
    free(full_name);
}

static void add_event(struct name_list *list, const pfm_event_info_t *event)
{
    bool has_masks = false;
    for (int32_t index = 0; index < event->nattrs; index++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (pfm_get_event_attr_info(event->idx, index, PFM_OS_NONE, &attribute) != PFM_SUCCESS ||
            attribute.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        add_name(list, event->name, attribute.name, attribute.desc);
    }
    if (!has_masks)
        add_name(list, event->name, NULL, event->desc);
}

struct libpfm_name *libpfm_list_names(const struct libpfm_model *model, size_t *count)
{
    struct name_list list = {.model = model};
    pfm_pmu_info_t information = {.size = sizeof information};
    pfm_get_pmu_info((pfm_pmu_t)model->number, &information);
    for (int32_t index = information.first_event; index != -1; index = pfm_get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof event};
        if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
            add_event(&list, &event);
    }
    *count = list.count;
    return list.names;
}

#include "tools/perf/events/describe.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"
#include "tools/perf/names/register.h"
#include "tools/render/document.h"

#include <inttypes.h>
#include <string.h>

struct description {
    const struct event_spec *event;
    const struct event_layout *layout;   /* NULL unless the event is a register's contents */
    uint64_t config[EVENT_CONFIG_WORDS]; /* as the kernel writes it to the register */
    uint64_t ignored_bits;
    char *names;
};

void describe_encoding(json_t *object, const struct event_spec *event)
{
    if (!object)
        return;
    json_set_text(object, "name", event->name);
    json_set_count(object, "type", event->type);
    json_set_count(object, "config", event->config[0]);
    json_set_count(object, "config1", event->config[1]);
    json_set_count(object, "config2", event->config[2]);
}

char *describe_names(const struct libpfm_name *names, size_t name_count,
                     const struct event_spec *event)
{
    char *list = xstrdup("");
    for (size_t index = 0; index < name_count; index++) {
        const struct event_spec *const named = &names[index].event;
        const uint64_t mask = event_layout_term_mask(event_layout_of(named->vendor));
        if (!((named->config[0] ^ event->config[0]) & mask) && named->config[1] == event->config[1])
            list = reconcat(list, list, *list ? ", " : "", named->name, NULL);
    }
    return list;
}

static struct description description_of(const struct event_target *target,
                                         const struct libpfm_name *names, size_t name_count,
                                         const struct event_spec *event)
{
    struct description description = {.event = event};
    if (!(event->flags & EVENT_ON_CORE) || perf_is_generic(event->type))
        return description;
    description.layout = event_layout_of(event->vendor);
    description.config[0] = event_layout_register(description.layout, event);
    description.ignored_bits = event->config[0] & ~event_layout_term_mask(description.layout);
    if (name_count && !strstr(event->name, "::") &&
        target->model.vendor == event_vendor_resolve(event->vendor))
        description.names = describe_names(names, name_count, event);
    return description;
}

static const char *type_name(uint32_t type)
{
    static const char *const names[] = {"generic hardware", "software", "tracepoint",
                                        "generic cache",    "raw",      "breakpoint"};
    return type < ARRAY_LENGTH(names) ? names[type] : "a PMU of this machine";
}

static const char *levels_of(const struct event_spec *event)
{
    if (event->flags & PERF_EXCLUDE_USER)
        return event->flags & PERF_EXCLUDE_KERNEL ? "the hypervisor only" : "the kernel only";
    return event->flags & PERF_EXCLUDE_KERNEL ? "user mode only" : "user mode and the kernel";
}

/* Without `config`, the layout alone. The fields of config1 overlap, so they get no values. */
static void add_fields(const struct document *document, const struct event_layout *layout,
                       const uint64_t *config)
{
    static const struct column columns[] = {
        {"Bits", COLUMN_LABEL, "bits"}, {"Field", COLUMN_LABEL, "name"},
        {"Value", COLUMN_NUMBER},       {"Meaning", COLUMN_TEXT, "meaning"},
        {.key = "set_by_kernel"},
    };
    struct table table = TABLE_IN(document, NULL, "fields", columns, 0);
    for (size_t index = 0; index < layout->field_count; index++) {
        const struct event_field *const field = &layout->fields[index];
        const struct event_bits bits = event_field_bits(field);
        const uint64_t value = config ? event_bits_load(bits, config) : 0;
        if (config && bits.word)
            continue;
        const char *const in_register = string_after(field->bits, "config:");
        table_add_value(&table, json_text(field->bits), in_register ? in_register : field->bits);
        table_add(&table, field->name);
        if (!config)
            table_add(&table, "");
        else if (bits.mask & (bits.mask - 1))
            table_add_format(&table, "0x%02" PRIx64, value);
        else
            table_add_number(&table, value);
        const bool by_kernel = field->source != EVENT_FIELD_TERM;
        table_add_format(&table, "%s%s", field->meaning,
                         by_kernel && document->stream ? " (set by the kernel)" : "");
        table_add_pair(&table, CELL_FLAG, by_kernel, 0);
    }
    table_finish(&table);
}

static void print_spellings(const struct description *description)
{
    const struct event_layout *const layout = description->layout;
    const struct event_spec *const event = description->event;
    printf("Spellings  ");
    if (event->type == PERF_TYPE_RAW && !event->config[1])
        printf("r%04" PRIx64 " or ", event->config[0] & ~description->ignored_bits);
    for (size_t index = 0; index < layout->field_count; index++) {
        const struct event_bits bits = event_field_bits(&layout->fields[index]);
        const uint64_t value = event_bits_load(bits, event->config);
        if (layout->fields[index].source != EVENT_FIELD_TERM || bits.word || (index && !value))
            continue;
        printf("%s%s", index ? "," : "", layout->fields[index].name);
        if (bits.mask & (bits.mask - 1))
            printf("=0x%" PRIx64, value);
    }
    if (event->config[1])
        printf(",config1=0x%" PRIx64, event->config[1]);
    putchar('\n');
}

static void print_description(const struct description *description, const char *model)
{
    const struct event_spec *const event = description->event;
    terminal_paragraph(stdout, STYLE_BOLD, "Event      ", "%s", event->name);
    printf("Type       %" PRIu32 " (%s)\nConfig     0x%" PRIx64 "\n", event->type,
           type_name(event->type), event->config[0]);
    for (size_t word = 1; word < EVENT_CONFIG_WORDS; word++)
        if (event->config[word])
            printf("Config%zu    0x%" PRIx64 "\n", word, event->config[word]);
    printf("Counts in  %s\n", levels_of(event));
    if (!description->layout)
        return;
    print_spellings(description);
    if (description->names && *description->names)
        terminal_paragraph(stdout, STYLE_PLAIN, "Named      ", "%s, on %s", description->names,
                           model);
    if (description->ignored_bits)
        printf("Ignored    0x%" PRIx64 ": the kernel does not take these bits from the config\n",
               description->ignored_bits);
    printf("Register   0x%" PRIx64 " in %s's %s\n", description->config[0],
           description->layout->vendor, description->layout->register_name);
    add_fields(&(struct document){OUTPUT_TEXT, stdout}, description->layout, description->config);
}

static void add_description(json_t *array, const struct description *description)
{
    const struct event_layout *const layout = description->layout;
    json_t *const object = json_append_object(array);
    describe_encoding(object, description->event);
    json_set_flag(object, "exclude_user", description->event->flags & PERF_EXCLUDE_USER);
    json_set_flag(object, "exclude_kernel", description->event->flags & PERF_EXCLUDE_KERNEL);
    if (!layout)
        return;
    json_set_text(object, "vendor", layout->vendor);
    json_set_count(object, "register", description->config[0]);
    json_t *const fields = json_add_object(object, "fields");
    for (size_t index = 0; index < layout->field_count; index++)
        if (!event_field_bits(&layout->fields[index]).word)
            json_set_count(
                fields, layout->fields[index].name,
                event_bits_load(event_field_bits(&layout->fields[index]), description->config));
    json_t *const names = json_add_array(object, "names");
    struct span list = span_of(description->names ? description->names : "");
    for (struct span name; span_next_item(&list, ",", &name);)
        json_array_append_new(names, json_stringn(name.data, name.length));
}

void describe_events(const struct event_target *target, const struct event_spec *events,
                     size_t count, bool json)
{
    size_t name_count = 0;
    struct libpfm_name *const names =
        target->model.name ? libpfm_list_names(&target->model, &name_count) : NULL;
    json_t *const document = json_document();
    json_t *const array = json_add_array(document, "events");
    for (size_t index = 0; index < count; index++) {
        const struct description description =
            description_of(target, names, name_count, &events[index]);
        if (json) {
            add_description(array, &description);
        } else {
            fputs(index ? "\n" : "", stdout);
            print_description(&description, target->model.name);
        }
        free(description.names);
    }
    if (json)
        json_print(document, stdout);
    else
        json_decref(document);
    free(names);
}

void describe_numerically(const struct event_spec *event)
{
    const uint32_t flags = event->flags;
    const uint32_t sides = flags & (PERF_EXCLUDE_HOST | PERF_EXCLUDE_GUEST);
    const uint32_t included = flags & EVENT_LEVELS_GIVEN ? ~flags : 0;
    char letters[16];
    snprintf(letters, sizeof letters, "%s%s%s%s%s%s%s", included & PERF_EXCLUDE_USER ? "u" : "",
             included & PERF_EXCLUDE_KERNEL ? "k" : "",
             included & PERF_EXCLUDE_HYPERVISOR ? "h" : "", sides == PERF_EXCLUDE_HOST ? "G" : "",
             sides == PERF_EXCLUDE_GUEST ? "H" : "", flags & PERF_EXCLUDE_IDLE ? "I" : "",
             flags & EVENT_PINNED ? "D" : "");
    printf("type=%" PRIu32 ",config=0x%" PRIx64 ",config1=0x%" PRIx64 ",config2=0x%" PRIx64
           "%s%s\n",
           event->type, event->config[0], event->config[1], event->config[2], *letters ? ":" : "",
           letters);
}

void describe_layout(enum event_vendor vendor, bool json)
{
    const struct event_layout *const layout = event_layout_of(vendor);
    if (!json) {
        terminal_print(stdout, STYLE_BOLD, "%s's %s\n", layout->vendor, layout->register_name);
        add_fields(&(struct document){OUTPUT_TEXT, stdout}, layout, NULL);
        return;
    }
    json_t *const document = json_document();
    json_set_text(document, "vendor", layout->vendor);
    json_set_text(document, "register_name", layout->register_name);
    json_add_array(document, "events");
    add_fields(&(struct document){OUTPUT_JSON, .data = document}, layout, NULL);
    json_print(document, stdout);
}

/* detshim events: what the CPU can count, and how an event is encoded. */
#include "shim/pmu/cpu.h"
#include "tools/base/memory.h"
#include "tools/cli/command.h"
#include "tools/launch/program.h"
#include "tools/perf/events/catalogue.h"
#include "tools/perf/events/scan.h"

#include <string.h>
#include <strings.h>

enum { MESSAGE_SIZE = 512, BATCH_IF_UNKNOWN = 4, LARGEST_BATCH = 64 };

static const struct command_option options[] = {
    {"list", 'l', NULL, "list every name, or those that contain or match SPEC"},
    {"vendor", 0, "VENDOR", "use the register of intel, amd or arm; with no SPEC, show it"},
    {"model", 0, "MODEL", "use libpfm4's names for that CPU, such as skl or icl"},
    {"numeric", 0, NULL, "print each event on one line, as type=N,config=N,..."},
    {"answer", 0, NULL, "for the shim's use: print libpfm4's encoding in binary"},
    {"scan", 0, "RANGE", "run PROGRAM to find which of these hexadecimal selectors count"},
    {"batch", 0, "N", "selectors for each run of a scan (default: the CPU's counters)"},
    {"reference", 0, "EVENT", "what a scan compares counts with (default: page-faults:u)"},
    JSON_OPTION,
    {0},
};

static _Noreturn void refuse(const char *message)
{
    message_error("%s", message);
    exit(STATUS_USAGE);
}

static enum event_vendor vendor_from(const struct arguments *arguments)
{
    const char *const name = arguments_text(arguments, "vendor");
    if (!name)
        return EVENT_VENDOR_HOST;
    if (strcasecmp(name, "intel") == 0)
        return EVENT_VENDOR_INTEL;
    if (strcasecmp(name, "amd") == 0)
        return EVENT_VENDOR_AMD;
    if (strcasecmp(name, "arm") == 0 || strcasecmp(name, "arm64") == 0)
        return EVENT_VENDOR_ARM;
    usage_error(arguments, "unknown vendor '%s': use intel, amd or arm", name);
}

static struct event_target target_from(const struct arguments *arguments)
{
    struct event_target target = {.context = {.libpfm = libpfm_find}};
    target.context.vendor = vendor_from(arguments);
    const char *const model = arguments_text(arguments, "model");
    if (!libpfm_find_model(model, &target.model) && model) {
        char *const models = libpfm_list_models();
        message_error("unknown model '%s'; libpfm4 has %s", model, models);
        free(models);
        exit(STATUS_USAGE);
    }
    const bool other_vendor = target.context.vendor && target.context.vendor != target.model.vendor;
    if (model && other_vendor)
        usage_error(arguments, "model '%s' is not of that vendor", model);
    if (model) {
        target.context.vendor = target.model.vendor;
        libpfm_prefer_model(&target.model);
    } else if (other_vendor) {
        target.model = (struct libpfm_model){0};
    }
    return target;
}

static int32_t scan(const struct arguments *arguments, const struct event_target *target)
{
    if (target->context.vendor != EVENT_VENDOR_HOST)
        usage_error(arguments, "--scan runs on this CPU, so it takes no --vendor or --model");
    if (!arguments->operand_count)
        usage_error(arguments, "--scan needs a PROGRAM to run");
    struct cpu_identity cpu;
    cpu_identify(&cpu);
    /* The kernel's watchdog often holds one counter. */
    const uint32_t batch = cpu.general_counters > 1 ? cpu.general_counters - 1 : BATCH_IF_UNKNOWN;
    struct scan_request request = {
        .target = target,
        .batch_size = (uint32_t)arguments_number(arguments, "batch", batch, 1, LARGEST_BATCH),
        .program = {.words = arguments->operands, .silenced = true},
        .json = arguments_has(arguments, "json"),
    };
    const char *const reference = arguments_text(arguments, "reference");
    char buffer[MESSAGE_SIZE];
    struct text message = text_in(buffer, sizeof buffer);
    if (!scan_parse_range(arguments_text(arguments, "scan"), &request, &message))
        usage_error(arguments, "--scan takes a range such as 0x06-0x2f: %s", message.data);
    if (!event_parse(&target->context, span_of(reference ? reference : "page-faults:u"),
                     &request.reference, &message))
        refuse(message.data);
    int32_t status = STATUS_OK;
    char *const path = program_find(arguments->operands[0], &status);
    request.program.path = path;
    if (path)
        status = scan_run(&request);
    free(path);
    return status;
}

static void list(const struct arguments *arguments, const struct event_target *target)
{
    if (arguments->operand_count > 1)
        usage_error(arguments, "--list takes one word or pattern");
    if (target->context.vendor != EVENT_VENDOR_HOST && !target->model.name)
        usage_error(arguments, "names depend on the CPU: give --model");
    const char *const word = arguments->operand_count ? arguments->operands[0] : "";
    char *const pattern = strpbrk(word, "*?[") ? xstrdup(word) : string_format("*%s*", word);
    catalogue_print(target, pattern, arguments_has(arguments, "json"));
    free(pattern);
}

/* Words are one list, since a shell splits `event=0xcb, umask=1` at the space. */
static struct event_spec *parse_operands(const struct arguments *arguments,
                                         const struct event_context *context, size_t *count)
{
    char *text = xstrdup(arguments->operands[0]);
    for (size_t index = 1; index < arguments->operand_count; index++) {
        const bool has_comma = *text && text[strlen(text) - 1] == ',';
        text = reconcat(text, text, has_comma ? "" : ",", arguments->operands[index], NULL);
    }
    char buffer[MESSAGE_SIZE];
    struct text message = text_in(buffer, sizeof buffer);
    struct event_list reader = {.context = context, .rest = span_of(text)};
    struct event_spec *events = NULL;
    struct event_spec event;
    for (struct span item; event_list_next(&reader, &item, &message) &&
                           event_list_encode(&reader, item, &event, &message);)
        APPEND(events, *count, event);
    free(text);
    if (message.length || !*count) {
        free(events);
        refuse(message.length ? message.data : "no event is named; `detshim events` lists them");
    }
    return events;
}

static void decode(const struct arguments *arguments, const struct event_target *target)
{
    /* What --numeric prints is there to be counted, so it never guesses at a model. */
    if (!arguments_has(arguments, "model") && !arguments_has(arguments, "numeric"))
        libpfm_search_models(target->context.vendor);
    size_t count = 0;
    struct event_spec *const events = parse_operands(arguments, &target->context, &count);
    if (arguments_has(arguments, "numeric") && !arguments_has(arguments, "json"))
        for (size_t index = 0; index < count; index++)
            describe_numerically(&events[index]);
    else
        describe_events(target, events, count, arguments_has(arguments, "json"));
    free(events);
}

static int32_t run_events(const struct arguments *arguments)
{
    const struct event_target target = target_from(arguments);
    const bool json = arguments_has(arguments, "json");
    if (arguments_has(arguments, "scan"))
        return scan(arguments, &target);
    if (arguments_has(arguments, "batch") || arguments_has(arguments, "reference"))
        usage_error(arguments, "--batch and --reference go with --scan");
    if (arguments_has(arguments, "answer") && arguments->operand_count != 1)
        usage_error(arguments, "--answer takes one name");
    if (arguments_has(arguments, "answer"))
        libpfm_write_answer(arguments->operands[0]);
    else if (arguments_has(arguments, "list"))
        list(arguments, &target);
    else if (arguments->operand_count)
        decode(arguments, &target);
    else if (arguments_has(arguments, "vendor") && !arguments_has(arguments, "model"))
        describe_layout(target.context.vendor, json);
    else
        catalogue_print(&target, NULL, json);
    return STATUS_OK;
}

static const struct command events_command = {
    .name = "events",
    .position = 90,
    .operands = "[SPEC... | -- PROGRAM...]",
    .summary = "List this CPU's events, or show how one is encoded",
    .description =
        "A SPEC is spelt as for perf: a generic name, a raw code, register fields or a\n"
        "name of libpfm4's. `stat`, DETSHIM_COUNTER and DETSHIM_EVENTS take the same spellings.\n",
    .examples = "detshim events\n"
                "detshim events r01cb:u\n"
                "detshim events --vendor intel event=0xcb,umask=1,cmask=2,edge,inv,any\n"
                "detshim events --model skl --list interrupt\n"
                "detshim events --scan 0x06-0x2f -- ./program\n",
    .options = options,
    .max_operands = SIZE_MAX,
    .run = run_events,
};
REGISTER_COMMAND(events_command)

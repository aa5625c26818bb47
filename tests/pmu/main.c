/* The model's command line. It exits with the program's status. */
#include "tests/pmu/model.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct model_options options = {
    .vendor = "GenuineIntel",
    .family = 6,
    .model = 0x8e,
    .width = 48,
    .locked_pages = UINT64_MAX,
    .seed = 1,
};

static const char *cpu;
static const char *log_path;

/* Exactly one of the three destinations is set. */
static const struct option {
    const char *name;
    const char *help;
    bool *flag;
    uint64_t *number;
    const char **text;
} known_options[] = {
    {"cpu", "intel:FAMILY:MODEL or amd:FAMILY:MODEL, in hexadecimal", .text = &cpu},
    {"guest", "CPUID reports a hypervisor", .flag = &options.guest},
    {"has-serialize", "the CPU has that instruction", .flag = &options.has_serialize},
    {"interrupt-event", "the raw event for interrupts", .number = &options.interrupt_config},
    {"width", "bits in a register", .number = &options.width},
    {"devices", "a folder to show as the perf devices in /sys", .text = &options.devices},
    {"refuse", "fail every open with this errno", .number = &options.refusal},
    {"locked-pages", "how many pages may be mapped at once", .number = &options.locked_pages},
    {"rdpmc-off", "user space may not read registers", .flag = &options.rdpmc_off},
    {"dead", "events open but never count", .flag = &options.dead},
    {"dead-interrupts", "the interrupt event never counts", .flag = &options.dead_interrupts},
    {"flip-after", "reverse that once N processes have ended", .number = &options.flip_after},
    {"held", "others keep N general registers", .number = &options.held},
    {"slots-held", "others keep the slots register", .flag = &options.slots_held},
    {"step-from-start", "emulate cpuid before any event is open", .flag = &options.step_from_start},
    {"step-while-open", "stop stepping once no event is open", .flag = &options.step_while_open},
    {"skip-to-read", "count nothing from opening an event to reading it",
     .flag = &options.skip_to_read},
    {"measure", "log the instructions between two system calls N",
     .number = &options.measuring_call},
    {"interrupts", "every N instructions; each adds one", .number = &options.interrupts},
    {"exact-interrupts", "interrupts add nothing", .flag = &options.exact_interrupts},
    {"exceptions", "every N instructions; each adds one", .number = &options.exceptions},
    {"page-faults", "each real page fault adds one", .flag = &options.page_faults},
    {"skids", "every Nth read misses the last instructions", .number = &options.skids},
    {"switches", "events change registers every N instructions", .number = &options.switches},
    {"wraps", "registers overflow every N counts", .number = &options.wraps},
    {"outages", "others borrow the counters every N instructions", .number = &options.outages},
    {"evictions", "pinned events fail every N instructions", .number = &options.evictions},
    {"migrations", "the type of core changes every N instructions", .number = &options.migrations},
    {"spec-lock-map", "locked instructions overcount", .flag = &options.spec_lock_map},
    {"seed", "of the disturbances", .number = &options.seed},
    {"log", "a file for what the model sees and does, a line each", .text = &log_path},
};
static const struct option *const end_of_options =
    known_options + sizeof known_options / sizeof known_options[0];

void model_log(const char *format, ...)
{
    if (!options.log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(options.log, format, arguments);
    va_end(arguments);
    fputc('\n', options.log);
}

static _Noreturn void usage(void)
{
    fputs("usage: model-pmu [OPTION...] -- PROGRAM [ARGUMENT...]\n", stderr);
    for (const struct option *option = known_options; option < end_of_options; option++)
        fprintf(stderr, "  --%-18s %s\n", option->name, option->help);
    exit(MODEL_FAILURE);
}

/* Returns the words that follow the option. */
static char **take_option(char **words)
{
    const struct option *option = known_options;
    while (option < end_of_options &&
           (strncmp(*words, "--", 2) != 0 || strcmp(*words + 2, option->name) != 0))
        option++;
    if (option == end_of_options || (!option->flag && !words[1]))
        usage();
    if (option->flag) {
        *option->flag = true;
        return words + 1;
    }
    char *end = NULL;
    if (option->text)
        *option->text = words[1];
    else
        *option->number = strtoull(words[1], &end, 0);
    if (end && *end)
        usage();
    return words + 2;
}

static void parse_cpu(const char *text)
{
    const char *const family = strchr(text, ':');
    const char *const model = strrchr(text, ':');
    if (family == model)
        usage();
    options.vendor = strncmp(text, "amd:", 4) == 0 ? "AuthenticAMD" : "GenuineIntel";
    options.family = (uint32_t)strtoul(family + 1, NULL, 16);
    options.model = (uint32_t)strtoul(model + 1, NULL, 16);
}

int main(int count, char **words)
{
    (void)count;
    for (words++; *words && strcmp(*words, "--") != 0;)
        words = take_option(words);
    if (!words[0] || !words[1])
        usage();
    if (cpu)
        parse_cpu(cpu);
    if (options.interrupt_config == 0)
        options.interrupt_config = strcmp(options.vendor, "AuthenticAMD") == 0 ? 0x002c : 0x01cb;
    if (log_path && !(options.log = fopen(log_path, "we")))
        err(MODEL_FAILURE, "%s", log_path);
    return trace_program(words + 1);
}

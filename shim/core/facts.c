#include "shim/core/facts.h"

#include "shim/base/memory.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/pmu/cpu.h"
#include "shim/trace/definitions.h"
#include "shim/trace/identity.h"

#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 256, MOST_CPUS = 4096, WORD_BITS = 64 };

static struct {
    const char *program;
    const char *arguments[MOST_ARGUMENTS + 1];
    const char *aslr;
    char *const *environment; /* read only before the program runs */
    uint64_t environment_size;
    uint64_t environment_digest;
    char cpu[160];
} image;

void facts_gather(const char *program, char *const *arguments, char *const *environment,
                  const char *aslr)
{
    image.program = memory_keep_string(program, strlen(program));
    image.aslr = aslr;
    image.environment = environment;
    for (size_t i = 0; i < MOST_ARGUMENTS && arguments[i]; i++)
        image.arguments[i] = memory_keep_string(arguments[i], strlen(arguments[i]));
    for (; *environment; environment++) {
        const size_t length = strlen(*environment);
        image.environment_size += length + 1;
        if (!string_after(*environment, SETTING_PREFIX))
            image.environment_digest =
                scramble(image.environment_digest + trace_checksum(*environment, length));
    }
    struct text cpu = text_in(image.cpu, sizeof image.cpu);
    if (settings.defuse & DEFUSE_CPU)
        text_append(&cpu, "detshim x86-64-v3");
    else
        cpu_describe(&cpu);
}

__attribute__((format(printf, 2, 3))) static void write_formatted(const char *key,
                                                                  const char *format, ...)
{
    char buffer[64];
    struct text value = text_in(buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&value, format, arguments);
    va_end(arguments);
    define_fact(key, buffer);
}

static void write_described(const char *key, void (*describe)(struct text *text))
{
    char buffer[PATH_MAX];
    struct text value = text_in(buffer, sizeof buffer);
    describe(&value);
    define_fact(key, buffer);
}

static void describe_cwd(struct text *text)
{
    if (SYSTEM_CALL(SYS_getcwd, text->data, text->capacity) < 0)
        text->data[0] = '\0';
}

static void describe_affinity(struct text *text)
{
    uint64_t mask[MOST_CPUS / WORD_BITS + 1] = {0};
    const int64_t size = SYSTEM_CALL(SYS_sched_getaffinity, 0, MOST_CPUS / CHAR_BIT, mask);
    for (uint32_t cpu = 0; cpu < size * CHAR_BIT; cpu++) {
        const uint32_t first = cpu;
        while (mask[cpu / WORD_BITS] >> cpu % WORD_BITS & 1)
            cpu++;
        if (cpu > first)
            text_format(text, "%s%u", text->length ? "," : "", first);
        if (cpu > first + 1)
            text_format(text, "-%u", cpu - 1);
    }
}

static void describe_stack_limit(struct text *text)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    if (limit.rlim_cur == RLIM_INFINITY)
        text_append(text, "unlimited");
    else
        text_format(text, "%lu", limit.rlim_cur);
}

static void write_settings(void)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        char buffer[TRACE_MAX_TEXT + 1];
        struct text value = text_in(buffer, sizeof buffer);
        setting_describe(setting, &value);
        if (setting->fact)
            define_fact(setting->fact, buffer);
    }
}

/* libc buffers by line for a terminal and by block for anything else, and programs choose colours
 * and ways of copying by what they find there. */
static const char *describe_descriptor(int32_t descriptor)
{
    enum { DEVICE_NULL = 0x103, KERNEL_TERMIOS_ROOM = 64 };
    struct stat status = {0};
    uint8_t modes[KERNEL_TERMIOS_ROOM];
    if (SYSTEM_CALL(SYS_fstat, descriptor, &status) < 0)
        return "closed";
    if (S_ISCHR(status.st_mode) && status.st_rdev == DEVICE_NULL)
        return "/dev/null";
    if (S_ISCHR(status.st_mode))
        return SYSTEM_CALL(SYS_ioctl, descriptor, TCGETS, modes) == 0 ? "a terminal" : "a device";
    return S_ISFIFO(status.st_mode) ? "a pipe" : S_ISSOCK(status.st_mode) ? "a socket" : "a file";
}

static bool parent_is_detshim(void)
{
    char path[32];
    char name[32] = "";
    struct text text = text_in(path, sizeof path);
    text_format(&text, "/proc/%ld/comm", SYSTEM_CALL(SYS_getppid));
    system_read_file(path, name, sizeof name);
    return strcmp(name, "detshim\n") == 0;
}

/* Eight bits tell that a value has changed, 255 times in 256, and cannot give a secret away. */
static void write_variable(const char *entry)
{
    const char *const equals = strchr(entry, '=');
    char buffer[256];
    struct text text = text_in(buffer, sizeof buffer);
    if (!equals || string_after(entry, SETTING_PREFIX))
        return;
    text_format(&text, "%.*s=%02x", (int)(equals - entry), entry,
                (uint32_t)(uint8_t)scramble(trace_checksum(entry, strlen(entry))));
    define_fact(TRACE_FACT_VARIABLE, buffer);
}

/* Those of a child follow from its parent's. */
static void write_surroundings(void)
{
    define_fact(TRACE_FACT_USER, SYSTEM_CALL(SYS_geteuid) ? "ordinary" : "root");
    define_fact(TRACE_FACT_STDIN, describe_descriptor(STDIN_FILENO));
    define_fact(TRACE_FACT_STDOUT, describe_descriptor(STDOUT_FILENO));
    define_fact(TRACE_FACT_STDERR, describe_descriptor(STDERR_FILENO));
    if (parent_is_detshim())
        define_fact(TRACE_FACT_STARTED_BY, "run");
    for (char *const *entry = image.environment; *entry; entry++)
        write_variable(*entry);
}

void facts_write(void)
{
    define_fact(TRACE_FACT_VERSION, DETSHIM_VERSION);
    define_fact(TRACE_FACT_COUNTER, process.counter->name);
    define_fact(TRACE_FACT_UNIT, process.counter->unit);
    define_fact(TRACE_FACT_EXACT, process.counter->exact ? "1" : "0");
    if (process.counter->serializer)
        define_fact(TRACE_FACT_SERIALIZER, process.counter->serializer);
    if (process.counter->page_faults)
        define_fact(TRACE_FACT_PAGE_FAULTS, process.counter->page_faults);
    define_fact(TRACE_FACT_CPU, image.cpu);
    write_settings();
    define_fact(TRACE_FACT_ASLR, image.aslr);
    if (settings.defuse & DEFUSE_CPU)
        define_fact(TRACE_FACT_AFFINITY, "0-1");
    else
        write_described(TRACE_FACT_AFFINITY, describe_affinity);
    write_described(TRACE_FACT_STACK_LIMIT, describe_stack_limit);
    write_formatted(TRACE_FACT_ENVIRONMENT_SIZE, "%lu", image.environment_size);
    write_formatted(TRACE_FACT_ENVIRONMENT_DIGEST, "%016lx", image.environment_digest);
    if (process.identity.origin == TRACE_ORIGIN_FIRST)
        write_surroundings();
    write_described(TRACE_FACT_CWD, describe_cwd);
    define_fact(TRACE_FACT_PROGRAM, image.program ? image.program : "");
    for (const char *const *argument = image.arguments; *argument; argument++)
        define_fact(TRACE_FACT_ARGUMENT, *argument);
}

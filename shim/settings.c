#include "shim/settings.h"

#include "include/detshim_trace.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/counter/counter.h"

#include <string.h>

enum { SMALLEST_CODE_CACHE = 64 << 10, LARGEST_CODE_CACHE = 1 << 30 };

struct settings settings = {
    .folder = "",
    .counter = "auto",
    .markers = "",
    .random_from = "all",
    .events = "",
    .hooks = HOOKS_ALLOC | HOOKS_RANDOM | HOOKS_MARKER,
    .defuse = DEFUSE_RANDOM | DEFUSE_ASLR | DEFUSE_PURGE | DEFUSE_THREAD_START,
    .stack_depth = 32,
    .code_cache_size = 512 << 20,
};

/* In the order of their bits. */
static const char *const hook_names[] = {"alloc", "random", "marker", NULL};
static const char *const defusal_names[] = {"random", "aslr", "purge", "thread-start",
                                            "clock",  "pid",  NULL};

static uint32_t bit_named(struct span name, const char *const *names)
{
    for (uint32_t i = 0; names[i]; i++)
        if (span_equals_ignoring_case(name, names[i]))
            return 1U << i;
    return 0;
}

/* A list that starts with a plain name replaces the default; `+name` and `-name` edit it. */
static bool read_set(struct span list, const char *const *names, uint32_t *set)
{
    uint32_t result = *set;
    struct span item;
    bool first = true;
    for (; span_next_item(&list, ", ", &item); first = false) {
        const char sign = item.data[0];
        const bool edits = sign == '+' || sign == '-';
        const uint32_t bit =
            bit_named((struct span){item.data + edits, item.length - edits}, names);
        const bool none = span_equals_ignoring_case(item, "none");
        if (!bit && !none)
            return false;
        if (none || (first && !edits))
            result = 0;
        result = sign == '-' ? result & ~bit : result | bit;
    }
    *set = result;
    return !first;
}

static bool read_hooks(struct span value)
{
    return read_set(value, hook_names, &settings.hooks);
}

static bool read_defuse(struct span value)
{
    return read_set(value, defusal_names, &settings.defuse);
}

static bool read_stack(struct span value)
{
    uint64_t depth = 0;
    if (!span_to_number(value, &depth) || depth > TRACE_MAX_FRAMES)
        return false;
    settings.stack_depth = depth;
    return true;
}

static bool read_seed(struct span value)
{
    return span_to_number(value, &settings.seed);
}

static bool read_code_cache(struct span value)
{
    static const char *const units[] = {"k", "m", "g", NULL};
    const uint32_t unit = bit_named((struct span){value.data + value.length - 1, 1}, units);
    const uint32_t shift = 10 * (uint32_t)__builtin_ffs((int)unit);
    uint64_t size = 0;
    value.length -= unit != 0;
    if (!span_to_number(value, &size) || size > (uint64_t)LARGEST_CODE_CACHE >> shift ||
        size << shift < SMALLEST_CODE_CACHE)
        return false;
    settings.code_cache_size = size << shift;
    return true;
}

static bool read_quiet(struct span value)
{
    static const char *const yes[] = {"1", "true", "yes", "on", NULL};
    static const char *const no[] = {"0", "false", "no", "off", NULL};
    settings.quiet = bit_named(value, yes);
    return settings.quiet || bit_named(value, no);
}

static const struct setting {
    const char *name;
    const char **text; /* where it is kept, if it is plain text */
    bool (*read)(struct span value);
    const char *expected;
} known_settings[] = {
    {"DETSHIM_DIR", .text = &settings.folder},
    {"DETSHIM_COUNTER", .text = &settings.counter},
    {"DETSHIM_MARKERS", .text = &settings.markers},
    {"DETSHIM_RANDOM_FROM", .text = &settings.random_from},
    {"DETSHIM_EVENTS", .text = &settings.events},
    {"DETSHIM_HOOKS", NULL, read_hooks, "a list of alloc, random and marker, or none"},
    {"DETSHIM_DEFUSE", NULL, read_defuse,
     "a list of random, aslr, purge, thread-start, clock and pid, or none; +name and -name edit "
     "the default"},
    {"DETSHIM_STACK", NULL, read_stack, "a number of frames from 0 to 256"},
    {"DETSHIM_SEED", NULL, read_seed, "a whole number from 0 to 2^64 - 1"},
    {"DETSHIM_CODE_CACHE", NULL, read_code_cache, "a size from 64K to 1G"},
    {"DETSHIM_QUIET", NULL, read_quiet, "1 or 0"},
};

const char *environment_find(char *const *environment, const char *name)
{
    for (; *environment; environment++) {
        const char *const rest = string_after(*environment, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

/* Texts are copied, since a program may write over its environment. */
static void read_text(const struct setting *setting, const char *value)
{
    const struct span span =
        setting->text == &settings.folder ? span_of(value) : span_trim(span_of(value));
    const char *const copy = memory_keep_string(span.data, span.length);
    if (copy)
        *setting->text = copy;
}

bool settings_read(char *const *environment, struct text *problem)
{
    for (const struct setting *setting = known_settings;
         setting < known_settings + ARRAY_LENGTH(known_settings); setting++) {
        const char *const value = environment_find(environment, setting->name);
        if (!value || !span_trim(span_of(value)).length)
            continue;
        if (setting->text)
            read_text(setting, value);
        else if (!setting->read(span_trim(span_of(value))) && !problem->length)
            text_format(problem, "%s=%s is invalid; give %s", setting->name, value,
                        setting->expected);
    }
    return !problem->length;
}

bool settings_is_unknown(const char *entry)
{
    const char *const equals = strchr(entry, '=');
    if (!equals || !string_after(entry, SETTING_PREFIX))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(known_settings); i++)
        if (string_after(entry, known_settings[i].name) == equals)
            return false;
    return !counter_knows_variable((struct span){entry, (size_t)(equals - entry)});
}

static void describe_set(struct text *text, uint32_t set, const char *const *names)
{
    if (!set)
        text_append(text, "none");
    for (; set; set &= set - 1)
        text_format(text, "%s%s", names[__builtin_ctz(set)], set & (set - 1) ? "," : "");
}

void settings_describe_hooks(struct text *text)
{
    describe_set(text, settings.hooks, hook_names);
}

void settings_describe_defuse(struct text *text)
{
    describe_set(text, settings.defuse, defusal_names);
}

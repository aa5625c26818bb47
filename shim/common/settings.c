#include "shim/common/settings.h"

#include "include/detshim_trace.h"

#include <string.h>

#define WORDS(...) .words = ((const char *const[]){__VA_ARGS__, NULL})
#define KEPT_IN(member, kind) .offset = offsetof(struct settings, member), .type = (kind)

struct settings settings;

const struct setting setting_table[] = {
    {"DETSHIM_DIR", "dir", "DIR", "the same as --output", KEPT_IN(folder, SETTING_PATH)},
    {"DETSHIM_COUNTER", "counter", "NAME",
     "what to count (default auto); `detshim doctor` lists them", KEPT_IN(counter, SETTING_TEXT),
     .initial = "auto"},
    {"DETSHIM_HOOKS", "hooks", "LIST",
     "calls to record: alloc,random,marker (default) or none;\n"
     "+valgrind adds Valgrind's client requests",
     KEPT_IN(hooks, SETTING_SET), .initial = "alloc,random,marker",
     WORDS("alloc", "random", "marker", "valgrind"),
     .expected = "a list of alloc, random, marker and valgrind, or none", .fact = TRACE_FACT_HOOKS},
    {"DETSHIM_STACK", "stack", "N", "frames kept for each call (default 32; 0 for none)",
     KEPT_IN(stack_depth, SETTING_NUMBER), .initial = "32", .maximum = TRACE_MAX_FRAMES,
     .expected = "a number of frames from 0 to 256", .fact = TRACE_FACT_STACK},
    {"DETSHIM_MARKERS", "markers", "LIST",
     "functions, or globs of them, whose calls become regions", KEPT_IN(markers, SETTING_LIST),
     .fact = TRACE_FACT_MARKERS},
    {"DETSHIM_CALLGRIND", "callgrind", "LIST",
     "for +valgrind: instr-atstart=yes|no, collect-atstart=yes|no", KEPT_IN(callgrind, SETTING_SET),
     WORDS("instr-atstart=yes", "instr-atstart=no", "collect-atstart=yes", "collect-atstart=no"),
     .expected = "a list of instr-atstart=yes or no, and collect-atstart=yes or no",
     .fact = TRACE_FACT_CALLGRIND},
    {"DETSHIM_PROFILE", "profile", "none|lines|paths",
     "count by function and line, or by call path too (default none)",
     KEPT_IN(profile, SETTING_SET), WORDS("lines", "paths"), .expected = "lines, paths or none"},
    {"DETSHIM_SEED", "seed", "N", "seed of the defused randomness (default 0)",
     KEPT_IN(seed, SETTING_NUMBER), .maximum = UINT64_MAX,
     .expected = "a whole number from 0 to 2^64 - 1", .fact = TRACE_FACT_SEED},
    {"DETSHIM_DEFUSE", "defuse", "LIST",
     "noise to remove: random,aslr,purge,thread-start (default),\n"
     "clock, pid, environment, cpu, schedule, all or none;\n"
     "+x and -x edit the default",
     KEPT_IN(defuse, SETTING_SET), .initial = "random,aslr,purge,thread-start",
     WORDS("random", "aslr", "purge", "thread-start", "clock", "pid", "environment", "cpu",
           "schedule"),
     .takes_all = true,
     .expected =
         "a list of random, aslr, purge, thread-start, clock, pid, environment, cpu and schedule, "
         "or all or none; +name and -name edit the default",
     .fact = TRACE_FACT_DEFUSE},
    {"DETSHIM_KEEP", "keep", "LIST", "variables, or globs of them, that +environment lets through",
     KEPT_IN(keep, SETTING_LIST)},
    {"DETSHIM_RANDOM_FROM", "random-from", "LIST",
     "modules whose randomness is defused: all (default),\n"
     "plugins, or globs of their names",
     KEPT_IN(random_from, SETTING_LIST), .initial = "all", .fact = TRACE_FACT_RANDOM_FROM},
    {"DETSHIM_EVENTS", "events", "LIST", "further events to read at markers, such as topdown", 'e',
     KEPT_IN(events, SETTING_LIST), .fact = TRACE_FACT_EVENTS},
    {"DETSHIM_CODE_CACHE", "code-cache", "SIZE", "room for translated code, such as 256M",
     KEPT_IN(code_cache_size, SETTING_SIZE), .initial = "512M", .minimum = 64 << 10,
     .maximum = 1 << 30, .expected = "a size from 64K to 1G"},
    {"DETSHIM_COMPARE_CODE", "compare-code", NULL,
     "never write-protect generated code, which is slower", KEPT_IN(compare_code, SETTING_SWITCH),
     WORDS("0", "1", "false", "true", "no", "yes", "off", "on"), .expected = "1 or 0"},
    {"DETSHIM_TRANSLATIONS", "translations", "DIR|none",
     "keep translated code there for later runs, or share none",
     KEPT_IN(translations, SETTING_PATH)},
    {"DETSHIM_SERIALIZE", "serialize", "lfence|cpuid|mfence|serialize",
     "the instruction before each read of a hardware counter", KEPT_IN(serialize, SETTING_TEXT)},
    {"DETSHIM_IRQ_EVENT", "irq-event", "EVENT", "the event that counts interrupts, such as r01cb",
     KEPT_IN(irq_event, SETTING_TEXT)},
    {"DETSHIM_QUIET", "quiet", NULL, "leave out the shim's opening line", 'q',
     KEPT_IN(quiet, SETTING_SWITCH), WORDS("0", "1", "false", "true", "no", "yes", "off", "on"),
     .expected = "1 or 0"},
    {BENCHMARK_VARIABLE, KEPT_IN(benchmark, SETTING_PATH)},
    {0},
};

const char *settings_translator_need(void)
{
    return settings.profile                  ? "DETSHIM_PROFILE"
           : settings.hooks & HOOKS_VALGRIND ? "DETSHIM_HOOKS=+valgrind"
                                             : NULL;
}

static bool is_text(const struct setting *setting)
{
    return setting->type == SETTING_PATH || setting->type == SETTING_TEXT ||
           setting->type == SETTING_LIST;
}

static void *member_of(const struct setting *setting)
{
    return (char *)&settings + setting->offset;
}

/* -1 if it is none of them. */
static int32_t index_of_word(struct span word, const char *const *words)
{
    for (int32_t i = 0; words[i]; i++)
        if (span_equals_ignoring_case(word, words[i]))
            return i;
    return -1;
}

/* A list that starts with a plain word replaces the default; `+word` and `-word` edit it. */
static bool parse_set(const struct setting *setting, struct span list, uint64_t *set)
{
    const char *const *const words = setting->words;
    uint64_t every_bit = SET_OF_ALL;
    for (size_t i = 0; words[i]; i++)
        every_bit |= UINT64_C(1) << i;
    bool first = true;
    for (struct span item; span_next_item(&list, ", ", &item); first = false) {
        const char sign = item.data[0];
        const bool edits = sign == '+' || sign == '-';
        const struct span word = {item.data + edits, item.length - edits};
        const int32_t index = index_of_word(word, words);
        const bool all = setting->takes_all && span_equals_ignoring_case(word, "all");
        const bool none = span_equals_ignoring_case(item, "none");
        if (index < 0 && !all && !none)
            return false;
        const uint64_t bit = all ? every_bit : index < 0 ? 0 : UINT64_C(1) << index;
        if (none || (first && !edits))
            *set = 0;
        *set = sign == '-' ? *set & ~bit : *set | bit;
    }
    return !first;
}

static bool parse_number(const struct setting *setting, struct span value, uint64_t *number)
{
    static const char *const units[] = {"k", "m", "g", NULL};
    const struct span last = {value.data + value.length - 1, 1};
    const int32_t shift = setting->type == SETTING_SIZE ? 10 * (index_of_word(last, units) + 1) : 0;
    value.length -= shift != 0;
    return span_to_number(value, number) && *number <= setting->maximum >> shift &&
           (*number <<= shift) >= setting->minimum;
}

static bool parse(const struct setting *setting, struct span value, uint64_t *number)
{
    if (setting->type == SETTING_SET)
        return parse_set(setting, value, number);
    if (setting->type != SETTING_SWITCH)
        return parse_number(setting, value, number);
    const int32_t index = index_of_word(value, setting->words);
    *number = index % 2 == 1;
    return index >= 0;
}

/* False, with the setting as it was, if the value is invalid. */
static bool assign_number(const struct setting *setting, const char *value)
{
    uint64_t *const member = member_of(setting);
    uint64_t number = *member;
    const bool valid = parse(setting, span_trim(span_of(value)), &number);
    if (valid)
        *member = number;
    return valid;
}

/* What follows from several settings together, or from the parts of one. */
static void combine(char *(*keep)(const char *text, size_t length), struct text *problem)
{
    if (settings.benchmark && *settings.benchmark &&
        !benchmark_plan_read(settings.benchmark, keep, &settings.benchmark_plan)) {
        settings.benchmark_plan = (struct benchmark_plan){0};
        if (!problem->length)
            text_append(problem, BENCHMARK_VARIABLE " is for `detshim bench` to set; unset it");
    }
    /* Each `no` is the bit after its `yes`. */
    if (settings.callgrind & settings.callgrind >> 1 &
            (CALLGRIND_INSTR_YES | CALLGRIND_COLLECT_YES) &&
        !problem->length)
        text_append(problem, "DETSHIM_CALLGRIND gives an option both yes and no; give one");
    /* A thread has one shared region, and a benchmark's takes that place. */
    if (settings.benchmark_plan.name && *settings.benchmark_plan.name)
        settings.hooks &= ~(uint64_t)HOOKS_VALGRIND;
    if (settings.defuse & DEFUSE_SCHEDULE)
        settings.defuse |= DEFUSE_CLOCK | DEFUSE_PID;
}

bool settings_read(char *const *environment, char *(*keep)(const char *text, size_t length),
                   struct text *problem)
{
    settings = (struct settings){0};
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *const given = environment_find(environment, setting->variable);
        const struct span trimmed = span_trim(span_of(given ? given : ""));
        if (is_text(setting)) {
            const struct span text =
                given && setting->type == SETTING_PATH ? span_of(given) : trimmed;
            const char *const kept = trimmed.length ? keep(text.data, text.length) : NULL;
            *(const char **)member_of(setting) = kept               ? kept
                                                 : setting->initial ? setting->initial
                                                                    : "";
            continue;
        }
        if (setting->initial)
            assign_number(setting, setting->initial);
        if (trimmed.length && !assign_number(setting, given) && !problem->length)
            text_format(problem, "%s=%s is invalid; give %s", setting->variable, given,
                        setting->expected);
    }
    combine(keep, problem);
    return !problem->length;
}

static const char *value_in_entry(const char *entry, const char *name)
{
    const char *const rest = string_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const struct setting *setting_of_entry(const char *entry)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (value_in_entry(entry, setting->variable))
            return setting;
    return NULL;
}

void setting_describe(const struct setting *setting, struct text *text)
{
    if (is_text(setting)) {
        text_append(text, *(const char *const *)member_of(setting));
        return;
    }
    const uint64_t number = *(const uint64_t *)member_of(setting);
    if (setting->type == SETTING_SET)
        setting_describe_set(setting, number, text);
    else
        text_format(text, "%lu", number);
}

void setting_describe_set(const struct setting *setting, uint64_t set, struct text *text)
{
    set &= ~(uint64_t)SET_OF_ALL;
    if (!set)
        text_append(text, "none");
    for (; set; set &= set - 1)
        text_format(text, "%s%s", setting->words[__builtin_ctzll(set)], set & (set - 1) ? "," : "");
}

const char *settings_name_of_defusal(uint64_t defusal)
{
    return setting_of_entry("DETSHIM_DEFUSE=")->words[__builtin_ctzll(defusal)];
}

static bool matches_any(const char *patterns, const char *name)
{
    struct span list = span_of(patterns);
    for (struct span pattern; span_next_item(&list, ",", &pattern);)
        if (span_glob_matches(pattern, name))
            return true;
    return false;
}

bool settings_keep_variable(const char *entry, const char *keep)
{
    enum { LONGEST_NAME = 1024 };
    char name[LONGEST_NAME];
    struct text text = text_in(name, sizeof name);
    const char *const equals = strchr(entry, '=');
    text_append_span(&text, (struct span){entry, equals ? (size_t)(equals - entry) : 0});
    return equals && (matches_any("PATH,HOME,TMPDIR,LD_*," SETTING_PREFIX "*", name) ||
                      matches_any(keep, name));
}

const char *environment_find(char *const *environment, const char *name)
{
    const char *value = NULL;
    while (*environment && !value)
        value = value_in_entry(*environment++, name);
    return value;
}

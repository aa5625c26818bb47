#include "shim/event/generic.h"

#include "shim/common/system.h"

/* In the tables below, spellings are separated by spaces and the usual one is first. */
struct generic_event {
    const char *spellings;
    uint32_t type;
    uint32_t config;
};

static const struct generic_event generic_events[] = {
    {"cycles cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, EVENT_CGROUP_SWITCHES},
};

enum cache_operations {
    LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

/* Each of the three is indexed by its part of the config: cache, operation << 8, result << 16. */
static const char *const caches[] = {
    "L1-dcache l1-d l1d L1-data",
    "L1-icache l1-i l1i L1-instruction",
    "LLC L2",
    "dTLB d-tlb Data-TLB",
    "iTLB i-tlb Instruction-TLB",
    "branch branches bpu btb bpc",
    "node",
};
static const char *const operations[] = {
    "load loads read",
    "store stores write",
    "prefetch prefetches speculative-read speculative-load",
};
static const char *const results[] = {"refs reference ops access", "misses miss"};

static const uint8_t operations_of_cache[ARRAY_LENGTH(caches)] = {
    LOADS | STORES | PREFETCHES,
    LOADS | PREFETCHES,
    LOADS | STORES | PREFETCHES,
    LOADS | STORES | PREFETCHES,
    LOADS,
    LOADS,
    LOADS | STORES | PREFETCHES,
};

static struct span spelling_at(const char *spellings, uint32_t position)
{
    struct span list = span_of(spellings);
    struct span spelling = {0};
    for (uint32_t i = 0; i <= position; i++)
        span_next_item(&list, " ", &spelling);
    return spelling;
}

/* The length of the spelling that `name` starts with, up to a hyphen or the end; else 0. */
static size_t match_spelling(struct span name, const char *spellings)
{
    struct span list = span_of(spellings);
    for (struct span word; span_next_item(&list, " ", &word);)
        if (word.length <= name.length &&
            (word.length == name.length || name.data[word.length] == '-') &&
            spans_equal_ignoring_case((struct span){name.data, word.length}, word))
            return word.length;
    return 0;
}

/* Takes one of the words, and the hyphen before any further word, off the front of a name. */
static bool take_word(struct span *name, const char *const *words, size_t count, uint32_t *index)
{
    for (uint32_t i = 0; i < count; i++) {
        size_t length = match_spelling(*name, words[i]);
        if (!length)
            continue;
        length += length + 1 < name->length;
        *name = (struct span){name->data + length, name->length - length};
        *index = i;
        return true;
    }
    return false;
}

static enum event_lookup find_cache_event(struct span name, struct event_spec *event,
                                          struct text *message)
{
    struct span rest = name;
    uint32_t cache = 0;
    uint32_t operation = PERF_COUNT_HW_CACHE_OP_READ;
    uint32_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (!take_word(&rest, caches, ARRAY_LENGTH(caches), &cache))
        return EVENT_UNKNOWN;
    const bool has_operation = take_word(&rest, operations, ARRAY_LENGTH(operations), &operation);
    take_word(&rest, results, ARRAY_LENGTH(results), &result);
    if (!has_operation)
        take_word(&rest, operations, ARRAY_LENGTH(operations), &operation);
    if (rest.length)
        return EVENT_UNKNOWN;
    if (!(operations_of_cache[cache] & 1U << operation)) {
        const struct span cache_name = spelling_at(caches[cache], 0);
        const struct span plural = spelling_at(operations[operation], 1);
        text_format(message, "%.*s has no %.*s", (int)cache_name.length, cache_name.data,
                    (int)plural.length, plural.data);
        return EVENT_INVALID;
    }
    event->type = PERF_TYPE_HW_CACHE;
    event->config[0] = cache | operation << 8 | result << 16;
    return EVENT_FOUND;
}

enum event_lookup event_find_generic(struct span name, struct event_spec *event,
                                     struct text *message)
{
    for (size_t i = 0; i < ARRAY_LENGTH(generic_events); i++) {
        if (name.length && match_spelling(name, generic_events[i].spellings) == name.length) {
            event->type = generic_events[i].type;
            event->config[0] = generic_events[i].config;
            return EVENT_FOUND;
        }
    }
    return find_cache_event(name, event, message);
}

static void name_cache_event(uint32_t cache, uint32_t operation, bool misses, struct text *name)
{
    text_append_span(name, spelling_at(caches[cache], 0));
    text_append(name, "-");
    text_append_span(name, spelling_at(operations[operation], misses ? 0 : 1));
    text_append(name, misses ? "-misses" : "");
}

bool event_generic_name_at(uint32_t index, struct text *name)
{
    if (index < ARRAY_LENGTH(generic_events)) {
        text_append_span(name, spelling_at(generic_events[index].spellings, 0));
        return true;
    }
    const uint32_t among_caches = index - (uint32_t)ARRAY_LENGTH(generic_events);
    uint32_t pair = 0;
    for (uint32_t cache = 0; cache < ARRAY_LENGTH(caches); cache++) {
        for (uint32_t operation = 0; operation < ARRAY_LENGTH(operations); operation++) {
            if (operations_of_cache[cache] & 1U << operation && pair++ == among_caches / 2) {
                name_cache_event(cache, operation, among_caches % 2, name);
                return true;
            }
        }
    }
    return false;
}

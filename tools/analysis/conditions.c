#include "tools/analysis/conditions.h"

#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "tools/analysis/ending.h"
#include "tools/base/number_map.h"

#include <inttypes.h>

#define SAME_VARIABLES "start every run with the same variables, or with --defuse +environment"

struct condition {
    const char *key;
    const char *label;
    const char *remedy;
    bool minor; /* see struct condition_change */
};

static const struct condition seed = {TRACE_FACT_SEED, "the seed",
                                      .remedy = "give every run the same --seed"};
static const struct condition command = {"command", "the command line",
                                         .remedy = "give every run the same arguments"};
static const struct condition binary = {"binary", "a binary",
                                        .remedy = "record every run with one build"};
static const struct condition file = {
    "file", "a script or input file",
    .remedy = "record every run with the same files, and with --overwrite after an edit"};
static const struct condition ending = {"ending", "the exit status",
                                        .remedy = "make sure that every run ends in the same way"};

struct comparison {
    struct condition_changes *changes;
    const struct image *first;
    const struct image *other;
    size_t other_index;
};

const struct condition_change *conditions_find(const struct condition_changes *changes,
                                               const char *key)
{
    for (size_t index = 0; index < changes->count; index++)
        if (strcmp(changes->items[index].key, key) == 0)
            return &changes->items[index];
    return NULL;
}

const struct condition_change *conditions_find_mixed(const struct condition_changes *changes)
{
    const struct condition_change *mixed = conditions_find(changes, binary.key);
    mixed = mixed ? mixed : conditions_find(changes, command.key);
    return mixed ? mixed : conditions_find(changes, file.key);
}

static void compare(const struct comparison *comparison, const struct condition *condition,
                    const char *first_value, const char *other_value)
{
    struct condition_changes *const changes = comparison->changes;
    if (strcmp(first_value, other_value) != 0 && !conditions_find(changes, condition->key))
        APPEND(changes->items, changes->count,
               (struct condition_change){condition->key,
                                         condition->label,
                                         condition->remedy,
                                         comparison->first,
                                         {first_value, other_value},
                                         comparison->other_index,
                                         condition->minor});
}

static const char *describe_build(const struct module *module)
{
    return catalog_format(module->catalog, "%s, build id %.12s", module->name,
                          module->key.build_id);
}

static void compare_binaries(const struct comparison *comparison)
{
    struct number_map by_name = {0};
    for (size_t index = comparison->first->module_count; index-- > 1;) {
        struct module *const module = comparison->first->modules[index].module;
        number_map_insert(&by_name, (uintptr_t)module->name)->pointer = module;
        number_map_insert(&by_name, (uintptr_t)module)->pointer = module;
    }
    for (size_t index = 1; index < comparison->other->module_count; index++) {
        const struct module *const module = comparison->other->modules[index].module;
        const struct number_entry *const namesake =
            number_map_find(&by_name, (uintptr_t)module->name);
        if (namesake && !number_map_find(&by_name, (uintptr_t)module))
            compare(comparison, &binary, describe_build(namesake->pointer), describe_build(module));
    }
    number_map_free(&by_name);
}

static void compare_fact(const struct comparison *comparison, const struct condition *condition)
{
    compare(comparison, condition, image_fact(comparison->first, condition->key),
            image_fact(comparison->other, condition->key));
}

static bool both_have(const struct comparison *comparison, const char *key)
{
    return *image_fact(comparison->first, key) && *image_fact(comparison->other, key);
}

/* For a fact that older traces lack. */
static void compare_newer_fact(const struct comparison *comparison,
                               const struct condition *condition)
{
    if (both_have(comparison, condition->key))
        compare_fact(comparison, condition);
}

/* The fact, NAME=DIGEST, of the variable that `entry` is about; or NULL. */
static const char *find_variable(const struct image *image, const char *entry)
{
    const size_t length = strcspn(entry, "=") + 1;
    for (size_t index = 0; index < image->fact_count; index++)
        if (strcmp(image->facts[index].key, TRACE_FACT_VARIABLE) == 0 &&
            strncmp(image->facts[index].value, entry, length) == 0)
            return image->facts[index].value;
    return NULL;
}

static void list_variables(struct subjects *names, const struct image *image,
                           const struct image *other, const char *if_missing, bool if_changed)
{
    for (size_t index = 0; index < image->fact_count; index++) {
        const char *const entry = image->facts[index].value;
        if (strcmp(image->facts[index].key, TRACE_FACT_VARIABLE) != 0)
            continue;
        const char *const theirs = find_variable(other, entry);
        if (!theirs || (if_changed && strcmp(entry, theirs) != 0))
            subjects_add(names, "%.*s %s", (int32_t)strcspn(entry, "="), entry,
                         theirs ? "changed" : if_missing);
    }
}

/* A variable's own digest is short, so a change may show only in that of the whole. */
static void compare_variables(const struct comparison *comparison, const struct condition *digest)
{
    struct subjects names = {0};
    if (both_have(comparison, TRACE_FACT_STDIN)) { /* and so are new enough to list variables */
        list_variables(&names, comparison->first, comparison->other, "removed", true);
        list_variables(&names, comparison->other, comparison->first, "added", false);
    }
    char *const list = subjects_take(&names);
    struct condition named = *digest;
    if (list)
        named.label = catalog_format(comparison->first->catalog, "%s (%s)", digest->label, list);
    compare_fact(comparison, &named);
    free(list);
}

/* In the order in which differences are told, after those of the settings. */
static const struct {
    void (*compare)(const struct comparison *comparison, const struct condition *condition);
    struct condition condition;
} facts[] = {
    {compare_fact,
     {TRACE_FACT_SERIALIZER, "DETSHIM_SERIALIZE", .remedy = "give every run the same --serialize"}},
    {compare_fact,
     {TRACE_FACT_PAGE_FAULTS, "how page faults are counted",
      .remedy = "record every run with --counter instructions:soft"}},
    {compare_fact,
     {TRACE_FACT_VERSION, "the version of detshim", .remedy = "record every run with one version"}},
    {compare_fact,
     {TRACE_FACT_CPU, "the CPU",
      .remedy =
          "libc picks its routines by CPU, so record on one kind of CPU or with --defuse +cpu"}},
    {compare_fact, {TRACE_FACT_ASLR, "ASLR", .remedy = "record every run with --defuse +aslr"}},
    {compare_fact,
     {TRACE_FACT_CWD, "the working directory (cwd)",
      .remedy = "start every run in the same directory"}},
    {compare_fact,
     {TRACE_FACT_AFFINITY, "the CPU affinity",
      .remedy = "give every run the same CPUs, for example with taskset"}},
    {compare_fact,
     {TRACE_FACT_STACK_LIMIT, "the stack limit", .remedy = "give every run the same `ulimit -s`"}},
    {compare_variables,
     {TRACE_FACT_ENVIRONMENT_DIGEST, "the environment's digest", .remedy = SAME_VARIABLES}},
    {compare_fact,
     {TRACE_FACT_ENVIRONMENT_SIZE, "the environment's size", .remedy = SAME_VARIABLES}},
    {compare_newer_fact,
     {TRACE_FACT_USER, "the kind of user",
      .remedy = "record either all runs or none of them as root", .minor = true}},
    {compare_newer_fact,
     {TRACE_FACT_STDIN, "the standard input (stdin)",
      .remedy = "give every run the same kind of input", .minor = true}},
    {compare_newer_fact,
     {TRACE_FACT_STDOUT, "the standard output (stdout)",
      .remedy = "libc buffers files, pipes and terminals differently, so send every run's output "
                "to the same kind of file",
      .minor = true}},
    {compare_newer_fact,
     {TRACE_FACT_STDERR, "the error output (stderr)",
      .remedy = "send every run's errors to the same kind of file", .minor = true}},
};

/* A trace from before there was such a set has no fact for it. */
static const char *value_of(const struct setting *setting, const struct image *image)
{
    const char *const value = image_fact(image, setting->fact);
    return *value || setting->type != SETTING_SET ? value : "none";
}

static void compare_setting(const struct comparison *comparison, const struct setting *setting)
{
    const char *const remedy =
        catalog_format(comparison->first->catalog, "give every run the same --%s", setting->flag);
    compare(comparison, &(struct condition){setting->fact, setting->variable, .remedy = remedy},
            value_of(setting, comparison->first), value_of(setting, comparison->other));
}

static void compare_facts(const struct comparison *comparison)
{
    compare_fact(comparison, &seed);
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (setting->fact)
            compare_setting(comparison, setting);
    for (size_t index = 0; index < ARRAY_LENGTH(facts); index++)
        facts[index].compare(comparison, &facts[index].condition);
}

static const char *describe_file(const struct run *run, const struct named_file *named)
{
    return catalog_format(run->catalog, "%s, digest %" PRIx64, named->path, named->digest);
}

static void compare_files(const struct comparison *comparison, const struct run *first,
                          const struct run *other)
{
    for (size_t index = 0; index < first->files.count; index++) {
        const struct named_file *const ours = &first->files.items[index];
        /* The lists are nearly always alike, so the search starts at the same place. */
        for (size_t step = 0; step < other->files.count; step++) {
            const struct named_file *const theirs =
                &other->files.items[(index + step) % other->files.count];
            if (strcmp(ours->path, theirs->path) != 0)
                continue;
            if (ours->digest != theirs->digest)
                compare(comparison, &file, describe_file(first, ours),
                        describe_file(other, theirs));
            break;
        }
    }
}

/* A child's arguments and environment follow from its parent's, and often hold the random name of
 * a temporary file, so they are compared only in the first process. */
static void compare_images(const struct comparison *comparison, bool is_first_process)
{
    const struct image *const first = comparison->first;
    const struct image *const other = comparison->other;
    if (is_first_process)
        compare_facts(comparison);
    if (is_first_process)
        compare(comparison, &command, image_command(first), image_command(other));
    if (is_first_process || strcmp(image_program(first), image_program(other)) == 0) {
        compare_binaries(comparison);
        if (ending_has_status(first) || ending_has_status(other))
            compare(comparison, &ending, ending_outcome(first), ending_outcome(other));
    }
}

void conditions_compare(struct condition_changes *changes, const struct run *first,
                        const struct run *other, size_t other_index)
{
    struct number_map by_key = {0};
    for (size_t index = 1; index < other->image_count; index++)
        number_map_insert(&by_key, image_map_key(other->images[index]->header.identity.key))
            ->pointer = other->images[index];
    compare_images(&(struct comparison){changes, first->images[0], other->images[0], other_index},
                   true);
    for (size_t index = 1; index < first->image_count; index++) {
        const struct image *const image = first->images[index];
        const struct number_entry *const match =
            number_map_find(&by_key, image_map_key(image->header.identity.key));
        if (match && (!changes->filter || filter_takes_image(changes->filter, image)))
            compare_images(&(struct comparison){changes, image, match->pointer, other_index},
                           false);
    }
    number_map_free(&by_key);
    if (!conditions_find(changes, binary.key))
        compare_files(
            &(struct comparison){changes, first->images[0], other->images[0], other_index}, first,
            other);
}

/* The catalog keeps each text once, so equal build ids have equal addresses. */
static bool has_builds_of(const struct run *holder, const struct run *wanted)
{
    struct number_map builds = {0};
    bool found = true;
    for (size_t index = 0; index < holder->image_count; index++)
        for (size_t module = 1; module < holder->images[index]->module_count; module++)
            number_map_insert(
                &builds, (uintptr_t)holder->images[index]->modules[module].module->key.build_id);
    for (size_t index = 0; index < wanted->image_count; index++) {
        for (size_t module = 1; module < wanted->images[index]->module_count; module++) {
            const char *const id = wanted->images[index]->modules[module].module->key.build_id;
            found &= *id && number_map_find(&builds, (uintptr_t)id);
        }
    }
    found &= builds.count > 0;
    number_map_free(&builds);
    return found;
}

bool conditions_one_build(const struct run *first, const struct run *other)
{
    return has_builds_of(first, other) && has_builds_of(other, first);
}

const struct run *conditions_other_counter(struct run *const *runs, size_t run_count)
{
    const char *const counter = run_fact(runs[0], TRACE_FACT_COUNTER);
    for (size_t index = 1; index < run_count; index++)
        if (strcmp(run_fact(runs[index], TRACE_FACT_COUNTER), counter) != 0)
            return runs[index];
    return NULL;
}

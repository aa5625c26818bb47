/* A suite's benchmarks, or else the total and the regions, for services that plot one number for
 * each name over a project's commits: Bencher, and github-action-benchmark. */
#include "tools/export/formats.h"

#include "tools/analysis/benchmarks.h"
#include "tools/analysis/lists.h"
#include "tools/base/numbers.h"
#include "tools/base/unicode.h"
#include "tools/render/json.h"

enum { LONGEST_NAME = 1024, CHECKSUM_SUFFIX_SIZE = sizeof " #01234567" - 1 }; /* Bencher's bytes */

/* Services refuse a name that is empty or long, and would merge two that are equal. Such a name is
 * cut, and ends in a checksum of the whole. Free it. */
static char *distinct_name(const json_t *taken, const char *text)
{
    char *const name = unicode_valid(text);
    if (*name && strlen(name) <= LONGEST_NAME && !json_object_get(taken, name))
        return name;
    size_t kept = MIN(strlen(name), LONGEST_NAME - CHECKSUM_SUFFIX_SIZE);
    while ((name[kept] & 0xc0) == 0x80) /* within a character */
        kept--;
    char *const distinct = string_format("%.*s%s#%08x", (int32_t)kept, name, kept ? " " : "",
                                         trace_checksum(text, strlen(text)));
    free(name);
    return distinct;
}

static json_t *per_iteration(uint64_t sum, const struct region *benchmark)
{
    const uint64_t iterations = MAX(benchmark->iterations, 1);
    return sum % iterations ? json_real((double)sum / (double)iterations)
                            : json_count(sum / iterations);
}

static bool has_allocator_calls(const struct totals *totals)
{
    return list_has(run_fact(totals->run, TRACE_FACT_HOOKS), "alloc");
}

typedef json_t *describe_benchmark(const struct totals *totals, const struct region *benchmark);

static void add_benchmark(json_t *by_name, const char *text, json_t *description)
{
    char *const name = distinct_name(by_name, text);
    json_object_set_new(by_name, name, description);
    free(name);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct region *const *)left)->name->text,
                  (*(struct region *const *)right)->name->text);
}

/* An object in order of name, so that neither the charts' order nor any name depends on a count. */
static json_t *describe_all(const struct totals *totals, describe_benchmark *describe)
{
    json_t *const by_name = json_object();
    const bool is_suite = run_is_suite(totals->run);
    const size_t count = is_suite ? totals->benchmark_count : totals->region_count;
    if (!is_suite)
        add_benchmark(by_name, "total", describe(totals, &(struct region){.total = totals->total}));
    struct region **const regions = NEW_ARRAY(regions, count);
    for (size_t index = 0; index < count; index++)
        regions[index] = is_suite ? totals->benchmarks[index] : totals->regions[index];
    SORT(regions, count, compare_names);
    for (size_t index = 0; index < count; index++)
        add_benchmark(by_name, regions[index]->name->text, describe(totals, regions[index]));
    free(regions);
    return by_name;
}

static void add_measure(json_t *measures, const char *slug, json_t *value)
{
    json_object_set_new(json_add_object(measures, slug), "value", value);
}

static json_t *describe_for_bencher(const struct totals *totals, const struct region *benchmark)
{
    const struct tally *const tally = &benchmark->total;
    json_t *const measures = json_object();
    char *const unit = unicode_valid(run_unit(totals->run));
    add_measure(measures, unit, per_iteration(tally->count, benchmark));
    free(unit);
    if (has_allocator_calls(totals)) {
        add_measure(measures, "allocations", per_iteration(tally->allocations, benchmark));
        add_measure(measures, "allocated-bytes", per_iteration(tally->allocator.bytes, benchmark));
    }
    return measures;
}

void export_bencher(const struct export_request *request)
{
    json_print(describe_all(request->totals, describe_for_bencher), request->stream);
}

/* `extra` is the tooltip of the point. */
static json_t *describe_for_action(const struct totals *totals, const struct region *benchmark)
{
    const struct run *const run = totals->run;
    const struct tally *const tally = &benchmark->total;
    const uint64_t iterations = MAX(benchmark->iterations, 1);
    const char *extra = run_counter_text(run, totals->exact, totals->complete);
    if (has_allocator_calls(totals))
        extra = catalog_format(run->catalog, "%s\nallocations: %s\nbytes: %s", extra,
                               number_quotient(tally->allocations, iterations).text,
                               number_quotient(tally->allocator.bytes, iterations).text);
    if (benchmark->iterations)
        extra = catalog_format(run->catalog, "%s\niterations: %s", extra,
                               number_grouped(iterations).text);
    return json_pack("{s:o, s:o, s:o}", "unit", json_text(run_unit(run)), "value",
                     per_iteration(benchmark->total.count, benchmark), "extra", json_text(extra));
}

void export_github_benchmark(const struct export_request *request)
{
    json_t *const by_name = describe_all(request->totals, describe_for_action);
    json_t *const entries = json_array();
    const char *name;
    json_t *description;
    json_object_foreach(by_name, name, description)
    {
        json_t *const entry = json_append_object(entries);
        json_set_text(entry, "name", name);
        json_object_update(entry, description);
    }
    json_decref(by_name);
    json_print(entries, request->stream);
}

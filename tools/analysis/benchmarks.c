#include "tools/analysis/benchmarks.h"

uint64_t benchmarks_iterations_in(const struct image *image)
{
    uint64_t sum = 0;
    for (size_t index = 0; index < image->fact_count; index++) {
        uint64_t iterations = 0;
        if (strcmp(image->facts[index].key, TRACE_FACT_ITERATIONS) == 0 &&
            span_to_number(span_of(image->facts[index].value), &iterations))
            sum += iterations;
    }
    return sum;
}

struct region **benchmarks_find(const struct run *run, struct region_table *regions, size_t *count)
{
    struct region **found = NULL;
    *count = 0;
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        if (!*image_fact(image, TRACE_FACT_HARNESS))
            continue;
        const char *const named = image_fact(image, TRACE_FACT_BENCHMARK);
        for (size_t id = 1; id < image->name_count; id++) {
            const struct name *const name = image->names[id];
            struct region *const region = name ? regions->by_name[name->index] : NULL;
            if (!region || region->calls == 0 || region->iterations > 0 ||
                (*named && strcmp(named, region->name->text) != 0))
                continue;
            region->iterations = *named ? benchmarks_iterations_in(image) : region->calls;
            if (region->iterations == 0)
                continue;
            region->caveat = image_fact(image, TRACE_FACT_CAVEAT);
            APPEND(found, *count, region);
        }
    }
    return found;
}

#include "tools/analysis/oversights.h"

#include "tools/analysis/lists.h"
#include "tools/base/numbers.h"

void oversights_check_balance(const struct region_table *regions, struct warnings *warnings)
{
    struct subjects stray = {0};
    struct subjects open = {0};
    for (size_t index = 0; index < regions->size; index++) {
        const struct region *const region = regions->by_name[index];
        if (region && region->stray_ends)
            subjects_add(&stray, "`%s` (%s time%s)", region->name->text,
                         number_grouped(region->stray_ends).text, plural(region->stray_ends));
        if (region && region->left_open)
            subjects_add(&open, "`%s` (%s time%s)", region->name->text,
                         number_grouped(region->left_open).text, plural(region->left_open));
    }
    warnings_add_about(warnings, &stray, "unbalanced markers, ended but not open on that thread",
                       "Such an end is ignored");
    warnings_add_about(warnings, &open, "unbalanced markers, begun but never ended",
                       "Each is counted up to the end of the region around it, or of its thread");
    if (regions->too_deep)
        warnings_add(warnings, "regions nest more than %s deep; deeper ones are ignored",
                     number_grouped(MAX_REGION_DEPTH).text);
}

static void check_marker_pattern(const struct run *run, struct region_table *regions,
                                 struct span pattern, struct warnings *warnings)
{
    const struct name *matched = NULL;
    for (size_t index = 0; index < run->image_count; index++) {
        const struct image *const image = run->images[index];
        for (size_t match = 0; match < image->match_count; match++) {
            const struct span text = span_trim(span_of(image->matches[match].pattern));
            if (text.length != pattern.length || memcmp(text.data, pattern.data, text.length) != 0)
                continue;
            matched = image->matches[match].function;
            if (region_table_get(regions, matched)->hit)
                return;
        }
    }
    if (matched)
        warnings_add(warnings,
                     "the marker `%.*s` was never hit, though it matched `%s`. The function was "
                     "not called, or its calls were inlined",
                     (int32_t)pattern.length, pattern.data, matched->text);
    else
        warnings_add(warnings,
                     "the marker `%.*s` matched no function. It may be inlined or stripped; "
                     "`nm -C` lists the names, and * matches any text",
                     (int32_t)pattern.length, pattern.data);
}

static bool has_shared_region(const struct region_table *regions)
{
    for (size_t index = 0; index < regions->size; index++)
        if (regions->by_name[index] && regions->by_name[index]->shared)
            return true;
    return false;
}

void oversights_check_silence(const struct run *run, struct region_table *regions,
                              bool allocator_used, struct warnings *warnings)
{
    const char *const hooks = run_fact(run, TRACE_FACT_HOOKS);
    if (!allocator_used && list_has(hooks, "alloc") && !*run_fact(run, TRACE_FACT_BENCHMARK))
        warnings_add(warnings,
                     "no allocator calls were seen. The program may make none, or use an allocator "
                     "that it does not export: one that is linked statically and hidden, a pool "
                     "or garbage collector of its own, or mmap and brk");
    if (list_has(hooks, "valgrind") && !has_shared_region(regions))
        warnings_add(
            warnings,
            "no client request of Callgrind's or Cachegrind's collected anything. The "
            "program may make none, or have been built with NVALGRIND; see also --callgrind");
    struct span patterns = span_of(run_fact(run, TRACE_FACT_MARKERS));
    for (struct span pattern; list_next(&patterns, &pattern);)
        if (warnings->count < MAX_WARNINGS)
            check_marker_pattern(run, regions, pattern, warnings);
}

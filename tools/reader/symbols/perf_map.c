#include "tools/reader/symbols/perf_map.h"

#include <regex.h>
#include <stdio.h>
#include <unistd.h>

/* V8 writes a kind, a mark for the tier of compilation, the name, and where the function starts:
 * "JS:*parse /app/main.js:12:5". One function has the same name at every tier. */
#define V8_NAME                                                                                    \
    "^(JS|LazyCompile|Function|InterpretedFunction|Script|Eval):[~^+*]?'?"                         \
    "(([gs]et )?[^ ]*) (file://)?(.*):([0-9]+):[0-9]+$"

enum { V8_FUNCTION = 2, V8_FILE = 5, V8_LINE = 6, V8_GROUPS };

static struct span group(const char *text, regmatch_t match)
{
    return (struct span){text + match.rm_so, (size_t)(match.rm_eo - match.rm_so)};
}

static struct location location_of(struct catalog *catalog, const regex_t *v8, const char *name)
{
    regmatch_t groups[V8_GROUPS];
    if (regexec(v8, name, V8_GROUPS, groups, 0) != 0)
        return (struct location){.function = catalog_string(catalog, span_of(name))};
    const struct span function = group(name, groups[V8_FUNCTION]);
    return (struct location){
        .function = catalog_string(catalog, function.length ? function : span_of("(anonymous)")),
        .file = catalog_string(catalog, group(name, groups[V8_FILE])),
        .line = (uint32_t)strtoul(name + groups[V8_LINE].rm_so, NULL, 10)};
}

struct address_ranges perf_map_read(struct catalog *catalog, int32_t descriptor)
{
    struct address_ranges map = {0};
    FILE *const file = fdopen(descriptor, "r");
    regex_t v8;
    if (!file || regcomp(&v8, V8_NAME, REG_EXTENDED) != 0)
        xmalloc_failed(BUFSIZ);
    char *line = NULL;
    size_t capacity = 0;
    /* A last line with no end was cut short. */
    for (ssize_t length;
         (length = getline(&line, &capacity, file)) > 0 && line[length - 1] == '\n';) {
        line[length - 1] = '\0';
        char *rest;
        const uint64_t start = strtoull(line, &rest, 16);
        const uint64_t size = strtoull(rest, &rest, 16);
        if (*rest != ' ' || !rest[1])
            continue;
        struct location *const location = pool_zeroed(&catalog->pool, sizeof *location);
        *location = location_of(catalog, &v8, rest + 1);
        address_ranges_add(&map, (struct address_range){start, start + size, map.count, location});
    }
    free(line);
    regfree(&v8);
    fclose(file);
    address_ranges_sort(&map);
    return map;
}

static int compare_latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct address_range *)right)->rank,
                   ((const struct address_range *)left)->rank);
}

struct naming perf_map_names(const struct address_ranges *map, uint64_t address,
                             struct extent *extent, struct location *latest)
{
    struct address_ranges covering = {0};
    for (const struct address_range *range = address_ranges_find(map, address, extent); range;
         range = address_ranges_find_next(map, range, address, extent))
        address_ranges_add(&covering, *range);
    SORT(covering.items, covering.count, compare_latest_first);
    struct naming naming = {0};
    for (size_t index = 0; index < covering.count; index++) {
        const struct location *const location = covering.items[index].owner;
        if (index == 0)
            *latest = *location;
        naming_add(&naming, location->function);
    }
    free(covering.items);
    return naming;
}

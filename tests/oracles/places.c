/* Prints what the reader knows of addresses, for comparison with other tools. Addresses are read
 * from files, in hexadecimal, and each is followed by a newline. Columns are parted by tabs.
 *
 *   places BINARY BUILD_ID ADDRESSES       address, file, line, function's title, file and line,
 * key places BINARY BUILD_ID ADDRESSES ...   with a second binary: each function and its partner */
#include "tools/reader/symbols/places.h"
#include "tools/reader/symbols/pairing.h"
#include "tools/reader/symbols/symbols.h"

#include "tools/base/number_map.h"

#include <inttypes.h>
#include <stdio.h>

enum { ARGUMENTS_PER_BINARY = 3 };

struct side {
    const struct function **functions;
    size_t count;
};

static struct side read_side(struct catalog *catalog, char *const *arguments, bool print)
{
    const struct module_key key = {catalog_string(catalog, span_of(arguments[0])),
                                   catalog_string(catalog, span_of(arguments[1])), 0};
    struct module *const module = catalog_module(catalog, key, UINT64_MAX);
    struct side side = {0};
    struct number_map keys = {0};
    FILE *const addresses = fopen(arguments[2], "r");
    char line[64];
    while (addresses && fgets(line, sizeof line, addresses)) {
        const uint64_t address = strtoull(line, NULL, 16);
        const struct place place = place_at(module, address);
        const struct function *const function = place.function;
        struct number_entry *const entry = number_map_insert(&keys, (uintptr_t)function->key);
        if (entry->number == 0) {
            APPEND(side.functions, side.count, function);
            entry->number = side.count;
        }
        if (address < place.start || address >= place.end)
            abort();
        if (print)
            printf("%" PRIx64 "\t%s\t%" PRIu32 "\t%s\t%s\t%" PRIu32 "\t%" PRIu64 "\n", address,
                   place.file, place.line, function->title, function->file, function->line,
                   entry->number);
    }
    if (addresses)
        fclose(addresses);
    number_map_free(&keys);
    return side;
}

static void print_partners(struct side base, struct side new)
{
    size_t *const partners = functions_pair(base.functions, base.count, new.functions, new.count);
    for (size_t index = 0; index < base.count; index++) {
        const struct function *const partner =
            partners[index] < new.count ? new.functions[partners[index]] : NULL;
        printf("%s\t%s\t%s\t%s\n", base.functions[index]->name, base.functions[index]->file,
               partner ? partner->name : "", partner ? partner->file : "");
    }
    free(partners);
}

int main(int count, char **arguments)
{
    const bool pairs = count == 1 + 2 * ARGUMENTS_PER_BINARY;
    if (!pairs && count != 1 + ARGUMENTS_PER_BINARY)
        return 2;
    struct catalog *const catalog = catalog_new();
    const struct side base = read_side(catalog, arguments + 1, !pairs);
    if (pairs) {
        const struct side new = read_side(catalog, arguments + 1 + ARGUMENTS_PER_BINARY, false);
        print_partners(base, new);
        free(new.functions);
    }
    for (size_t index = 0; index < catalog->warnings.count; index++)
        fprintf(stderr, "%s\n", catalog->warnings.texts[index]);
    free(base.functions);
    symbols_release(catalog);
    catalog_free(catalog);
    return 0;
}

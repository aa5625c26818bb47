#include "tools/reader/symbols/go_table.h"

#include "tools/base/fields.h"
#include "tools/reader/symbols/elf_bytes.h"

/* Offsets in the runtime's pcHeader. The last five fields are the offsets of the tables. */
enum header_field {
    HEADER_STEP = 6, /* the unit of distances between instructions */
    HEADER_POINTER_SIZE = 7,
    HEADER_FUNCTION_COUNT = 8,
    HEADER_TEXT_START = 24,
    HEADER_NAMES = 32,
    HEADER_UNITS = 40,
    HEADER_FILES = 48,
    HEADER_SERIES = 56,
    HEADER_FUNCTIONS = 64,
    HEADER_SIZE = 72,
};

/* Offsets in a function's record, the runtime's _func. */
enum { RECORD_NAME = 4, RECORD_FILES = 20, RECORD_LINES = 24, RECORD_UNIT = 32 };

enum { WORD = 4, ROW_SIZE = 8 };

static uint64_t header_field(struct span table, enum header_field field)
{
    return bytes_number(table, field, sizeof(uint64_t));
}

static struct span part_of(struct span table, enum header_field field)
{
    return bytes_from(table, header_field(table, field));
}

/* Go 1.18 has the first magic number, and 1.20 the second. */
static bool is_header(struct span bytes)
{
    const uint64_t magic = bytes_number(bytes, 0, HEADER_STEP);
    return (magic == 0xfffffff0 || magic == 0xfffffff1) &&
           bytes_number(bytes, HEADER_POINTER_SIZE, 1) == sizeof(uint64_t) &&
           header_field(bytes, HEADER_NAMES) >= HEADER_SIZE &&
           header_field(bytes, HEADER_FUNCTION_COUNT) <
               part_of(bytes, HEADER_FUNCTIONS).length / ROW_SIZE;
}

/* In a position-independent program, the system's linker may merge it into other data. */
static struct span find_table(Elf *elf)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (section_bytes(elf, ".go.buildinfo").length == 0)
        return span_of("");
    for (size_t index = 0; index < ARRAY_LENGTH(sections); index++)
        for (struct span rest = section_bytes(elf, sections[index]); rest.length > 0;
             rest = bytes_from(rest, sizeof(uint64_t)))
            if (is_header(rest))
                return rest;
    return span_of("");
}

struct go_table go_table_read(Elf *elf)
{
    struct go_table table = {find_table(elf)};
    const uint64_t text = header_field(table.bytes, HEADER_TEXT_START);
    const uint64_t count = text ? header_field(table.bytes, HEADER_FUNCTION_COUNT) : 0;
    const struct span rows = part_of(table.bytes, HEADER_FUNCTIONS);
    for (uint64_t at = 0; at < count * ROW_SIZE; at += ROW_SIZE)
        address_ranges_add(&table.functions,
                           (struct address_range){text + bytes_word(rows, at),
                                                  text + bytes_word(rows, at + ROW_SIZE),
                                                  bytes_word(rows, at + WORD)});
    address_ranges_sort(&table.functions);
    return table;
}

static uint32_t record_field(const struct go_table *table, const struct address_range *function,
                             size_t offset)
{
    return bytes_word(part_of(table->bytes, HEADER_FUNCTIONS), function->rank + offset);
}

static const char *string_in(const struct go_table *table, struct catalog *catalog,
                             enum header_field part, uint32_t offset)
{
    const struct span rest = bytes_from(part_of(table->bytes, part), offset);
    return catalog_string(catalog, (struct span){rest.data, strnlen(rest.data, rest.length)});
}

const char *go_table_name(const struct go_table *table, struct catalog *catalog,
                          const struct address_range *function)
{
    return string_in(table, catalog, HEADER_NAMES, record_field(table, function, RECORD_NAME));
}

/* A series is pairs of a zigzagged change of value, from -1, and the distance for which it holds.
 * No change, other than the first, ends it. Gives -1 beyond the end. */
static int32_t value_at(const struct go_table *table, const struct address_range *function,
                        size_t field, uint64_t address, struct extent *extent)
{
    const uint32_t offset = record_field(table, function, field);
    const struct span series = bytes_from(part_of(table->bytes, HEADER_SERIES), offset);
    struct fields fields = fields_in(series.data, offset ? series.length : 0);
    uint32_t value = UINT32_MAX;
    for (uint64_t start = function->start;;) {
        const uint32_t change = (uint32_t)fields_number(&fields);
        const uint64_t end =
            start + fields_number(&fields) * bytes_number(table->bytes, HEADER_STEP, 1);
        if (fields.failed || end < start || (change == 0 && start != function->start)) {
            extent_narrow(extent, start, UINT64_MAX);
            return -1;
        }
        value += (change >> 1) ^ -(change & 1);
        if (address < end) {
            extent_narrow(extent, start, end);
            return (int32_t)value;
        }
        start = end;
    }
}

struct location go_table_line(const struct go_table *table, struct catalog *catalog,
                              uint64_t address, struct extent *extent)
{
    const struct address_range *const function =
        address_ranges_find(&table->functions, address, extent);
    const int32_t file = function ? value_at(table, function, RECORD_FILES, address, extent) : -1;
    const int32_t line = function ? value_at(table, function, RECORD_LINES, address, extent) : -1;
    if (file < 0 || line < 0)
        return (struct location){0};
    const uint64_t index = (uint64_t)record_field(table, function, RECORD_UNIT) + (uint32_t)file;
    const uint32_t name = bytes_word(part_of(table->bytes, HEADER_UNITS), index * WORD);
    return (struct location){.file = string_in(table, catalog, HEADER_FILES, name),
                             .line = (uint32_t)line};
}

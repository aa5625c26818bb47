#include "tools/reader/symbols/unwind_entries.h"

#include "include/detshim_trace.h"
#include "tools/reader/symbols/elf_bytes.h"

/* .eh_frame_hdr as every linker writes it: version 1, three encodings, the address of .eh_frame, a
 * count, and for each function its start and its entry, both relative to the index. */
enum { INDEX_FORMAT = 0x3b031b01, INDEX_COUNT = 8, INDEX_ROWS = 12, ROW_SIZE = 8 };

/* An entry: its length, a link, the function's start and size, a length-prefixed pointer to its
 * exception handlers, and the rules. The large code model has 8 bytes for the start and the size.
 */
enum { ENTRY_START = 8, WORD = 4 };

static void add_entry(struct address_ranges *ranges, Elf *elf, uint64_t start, uint64_t address)
{
    struct span entry = segment_bytes(elf, address);
    entry.length = MIN(entry.length, (size_t)bytes_word(entry, 0) + WORD);
    const uint64_t wide_start = bytes_number(entry, ENTRY_START, sizeof wide_start);
    const bool wide = wide_start == start || wide_start + address + ENTRY_START == start;
    const size_t width = wide ? sizeof wide_start : WORD;
    const uint64_t size = bytes_number(entry, ENTRY_START + width, width);
    const size_t handlers = ENTRY_START + 2 * width;
    struct span rules = bytes_from(entry, handlers + 1 + bytes_number(entry, handlers, 1));
    while (rules.length > 0 && rules.data[rules.length - 1] == 0) /* padding */
        rules.length--;
    const uint64_t facts[] = {size, trace_checksum(rules.data, rules.length)};
    address_ranges_add(
        ranges, (struct address_range){start, start + size, trace_checksum(facts, sizeof facts)});
}

struct address_ranges unwind_entries_read(Elf *elf)
{
    struct address_ranges ranges = {0};
    GElf_Phdr segment;
    for (int32_t number = 0; gelf_getphdr(elf, number, &segment); number++) {
        const uint64_t base = segment.p_vaddr;
        const struct span index = segment_bytes(elf, base);
        if (segment.p_type != PT_GNU_EH_FRAME || bytes_word(index, 0) != INDEX_FORMAT)
            continue;
        const struct span rows = bytes_from(index, INDEX_ROWS);
        const size_t count = MIN(bytes_word(index, INDEX_COUNT), rows.length / ROW_SIZE);
        for (size_t row = 0; row < count; row++)
            add_entry(&ranges, elf, bytes_relative(rows, row * ROW_SIZE, base),
                      bytes_relative(rows, row * ROW_SIZE + WORD, base));
    }
    address_ranges_sort(&ranges);
    return ranges;
}

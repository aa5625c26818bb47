/* CSV after RFC 4180, in UTF-8, with one line to a row. Records are written as the run is read. */
#include "tools/export/formats.h"

#include "tools/analysis/callers.h"
#include "tools/analysis/walk.h"
#include "tools/base/unicode.h"
#include "tools/reader/symbols/symbols.h"

struct stack_cells {
    const char *caller;
    const char *place;
};

struct writer {
    FILE *stream;
    struct number_map cells;    /* a text's address to its cell */
    struct stack_cells *stacks; /* by the stack's index */
    struct pool pool;
};

/* A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe first. So
 * does one that starts with an apostrophe, to keep names apart. */
static char *new_cell(const char *text)
{
    char *const printable = unicode_printable(text);
    char *const cell = xmalloc(2 * strlen(printable) + sizeof "\"'\"");
    const char first = printable[strspn(printable, " ")];
    char *end = stpcpy(cell, first && strchr("=+-@'", first) ? "\"'" : "\"");
    for (const char *letter = printable; *letter; letter++) {
        if (*letter == '"')
            *end++ = '"';
        *end++ = *letter;
    }
    memcpy(end, "\"", sizeof "\"");
    free(printable);
    return cell;
}

/* For a text that stays at its address. */
static void put_text(struct writer *writer, const char *text, char separator)
{
    if (*text) {
        struct number_entry *const known = number_map_insert(&writer->cells, (uintptr_t)text);
        if (!known->pointer)
            known->pointer = pool_keep(&writer->pool, new_cell(text));
        fputs_unlocked(known->pointer, writer->stream);
    }
    fputc_unlocked(separator, writer->stream);
}

/* Without printf, which would take most of the time of an export. */
static void put_digits(const struct writer *writer, uint64_t number, uint32_t base, char separator)
{
    char digits[24];
    char *start = digits + sizeof digits;
    *--start = separator;
    do
        *--start = "0123456789abcdef"[base == 16 ? number % 16 : number % 10];
    while ((number = base == 16 ? number / 16 : number / 10) > 0);
    fwrite_unlocked(start, 1, (size_t)(digits + sizeof digits - start), writer->stream);
}

static void put_number(const struct writer *writer, uint64_t number)
{
    put_digits(writer, number, 10, ',');
}

static void put_last_number(const struct writer *writer, uint64_t number)
{
    put_digits(writer, number, 10, '\n');
}

static void put_address(const struct writer *writer, uint64_t address)
{
    fputs_unlocked(address ? "0x" : ",", writer->stream);
    if (address)
        put_digits(writer, address, 16, ',');
}

static struct stack_cells cells_of_stack(const struct writer *writer, const struct stack *stack)
{
    struct stack_cells *const known = &writer->stacks[stack->index];
    if (!known->caller) {
        const struct caller caller = caller_of(stack);
        *known = caller.frame ? (struct stack_cells){caller_function(&caller),
                                                     location_text(caller.frame, caller.location)}
                              : (struct stack_cells){"", ""};
    }
    return *known;
}

static void print_record(void *context, struct track *track, struct step *step)
{
    static const char *const types[] = {
        [EVENT_RELEASE] = "release,", [EVENT_ALLOCATE] = "allocate,",    [EVENT_RESIZE] = "resize,",
        [EVENT_RANDOM] = "random,",   [EVENT_BEGIN] = "begin,",          [EVENT_END] = "end,",
        [EVENT_MARK] = "mark,",       [EVENT_THREAD_END] = "thread_end,"};
    struct writer *const writer = context;
    const struct event *const event = step->event;
    const struct visit *const visit = track_innermost(track);
    const struct stack_cells stack = cells_of_stack(writer, event->stack);
    put_text(writer, track->thread->image->id, ',');
    put_text(writer, track->thread->id, ',');
    fputs_unlocked(types[event->kind], writer->stream);
    put_text(writer, event->kind == EVENT_THREAD_END ? "" : event->name->text, ',');
    put_text(writer, visit ? visit->region->text : "", ',');
    put_number(writer, track->position);
    put_number(writer, step->gap);
    put_number(writer, event->inner.count);
    put_number(writer, step->flagged);
    put_number(writer, event->kind == EVENT_RANDOM ? event->size : step_allocated_bytes(step));
    put_address(writer, event->address);
    put_address(writer, event->old_address);
    put_text(writer, stack.caller, ',');
    put_text(writer, stack.place, '\n');
}

static void print_records(struct writer *writer, const struct totals *totals)
{
    fputs("process,thread,type,name,region,position,gap,inside,flagged,bytes,address,old_address,"
          "caller,place\n",
          writer->stream);
    writer->stacks = NEW_ARRAY(writer->stacks, totals->run->catalog->stack_count);
    walk_run(totals->run, totals->filter,
             &(struct visitor){.context = writer, .take_step = print_record});
    free(writer->stacks);
}

static void put_cost(const struct writer *writer, struct cost cost)
{
    put_number(writer, cost.calls);
    put_number(writer, cost.bytes);
    put_number(writer, cost.count);
}

static void print_regions(struct writer *writer, const struct totals *totals)
{
    fputs("name,calls,self,total,allocator_calls,allocator_bytes,allocator_count,"
          "flagged_intervals\n",
          writer->stream);
    for (size_t index = 0; index < totals->region_count; index++) {
        const struct region *const region = totals->regions[index];
        put_text(writer, region->name->text, ',');
        put_number(writer, region->calls);
        put_number(writer, region->self);
        put_number(writer, region->total.count);
        put_cost(writer, region->total.allocator);
        put_last_number(writer, region->total.flagged_intervals);
    }
}

static void print_allocator(struct writer *writer, const struct totals *totals)
{
    fputs("function,calls,bytes,count,failed_calls\n", writer->stream);
    for (size_t index = 0; index < totals->allocator_count; index++) {
        const struct allocator_row *const row = &totals->allocator[index];
        put_text(writer, row->function->text, ',');
        put_cost(writer, row->cost);
        put_last_number(writer, row->failed_calls);
    }
}

static void print_sites(struct writer *writer, const struct totals *totals)
{
    fputs("caller,place,file,through,calls,bytes,count,unfreed_blocks,unfreed_bytes\n",
          writer->stream);
    const struct caller_rows rows = caller_rows_build(totals, CALLERS_BY_COUNT);
    for (size_t index = 0; index < rows.count; index++) {
        const struct caller_row *const row = &rows.items[index];
        put_text(writer, row->key.function, ',');
        put_text(writer, row->key.place, ',');
        put_text(writer, row->key.file, ',');
        put_text(writer, row->key.callee, ',');
        put_cost(writer, row->cost);
        put_number(writer, row->unfreed.blocks);
        put_last_number(writer, row->unfreed.bytes);
    }
    free(rows.items);
}

void export_csv(const struct export_request *request)
{
    static void (*const printers[CSV_TABLES])(struct writer *, const struct totals *) = {
        [CSV_RECORDS] = print_records,
        [CSV_REGIONS] = print_regions,
        [CSV_ALLOCATOR] = print_allocator,
        [CSV_SITES] = print_sites};
    struct writer writer = {.stream = request->stream};
    printers[request->table](&writer, request->totals);
    number_map_free(&writer.cells);
    pool_free(&writer.pool);
}

/* A report's tables as CSV. The records are too many for a table, so they are written as the run
 * is read. */
#include "tools/export/formats.h"

#include "tools/analysis/walk.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/render/csv.h"
#include "tools/views/profile.h"
#include "tools/views/report.h"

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

/* For a text that stays at its address. */
static void put_text(struct writer *writer, const char *text, char separator)
{
    if (*text) {
        struct number_entry *const known = number_map_insert(&writer->cells, (uintptr_t)text);
        if (!known->pointer)
            known->pointer = pool_keep(&writer->pool, csv_field(text));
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
    put_number(writer, track_position(track));
    put_number(writer, step_gap(track, step));
    put_number(writer, event->inner.count);
    put_number(writer, step_is_flagged(track));
    put_number(writer, event->kind == EVENT_RANDOM ? event->size : step_cost(step).bytes);
    put_address(writer, event->address);
    put_address(writer, event->old_address);
    put_text(writer, stack.caller, ',');
    put_text(writer, stack.place, '\n');
}

static void print_records(const struct totals *totals, FILE *stream)
{
    struct writer writer = {.stream = stream};
    fputs("process,thread,type,name,region,position,gap,inside,flagged,bytes,address,old_address,"
          "caller,place\n",
          stream);
    writer.stacks = NEW_ARRAY(writer.stacks, totals->run->catalog->stack_count);
    walk_run(totals->run, totals->filter,
             &(struct visitor){.context = &writer, .take_step = print_record});
    free(writer.stacks);
    number_map_free(&writer.cells);
    pool_free(&writer.pool);
}

void export_csv(const struct export_request *request)
{
    const struct document document = {OUTPUT_CSV, request->stream, SIZE_MAX};
    if (request->table == CSV_RECORDS)
        print_records(request->totals, request->stream);
    if (request->table == CSV_REGIONS)
        report_add_regions(&document, request->totals);
    if (request->table == CSV_ALLOCATOR)
        report_add_allocator(&document, request->totals);
    if (request->table == CSV_FUNCTIONS)
        profile_add_functions(&document, request->totals, false);
    if (request->table == CSV_LINES)
        profile_add_lines(&document, request->totals);
    if (request->table == CSV_MODULES)
        profile_add_modules(&document, request->totals);
    if (request->table == CSV_SITES)
        report_add_callers(&document, &(struct report){request->totals});
}

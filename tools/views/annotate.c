#include "tools/views/annotate.h"

#include "tools/reader/symbols/source_text.h"
#include "tools/views/profile.h"

#include <inttypes.h>

enum source_state { SOURCE_FOUND, SOURCE_NEWER, SOURCE_DIFFERENT, SOURCE_MISSING };

/* One file, while it is being added. */
struct listing {
    const struct annotate_view *view;
    const struct annotated_file *file;
    struct source_text text;
    struct source_text base_text; /* without lines unless it is still that of the base */
    enum source_state state;
    struct table table;
};

static bool is_diff(const struct annotate_view *view)
{
    return view->runs[SIDE_BASE] != NULL;
}

/* Four cells, for the columns of declare_counts. NULL leaves them empty. */
static void add_counts(struct table *table, const struct annotate_view *view,
                       const uint64_t counts[SIDES])
{
    const uint64_t base = counts ? counts[SIDE_BASE] : 0;
    const uint64_t new = counts ? counts[SIDE_NEW] : 0;
    table_add_unless_zero(table, base);
    table_add_unless_zero(table, new);
    table_add_pair(table, CELL_SHARE, new, new ? view->total : 0);
    table_add_pair(table, CELL_CHANGE, base, new);
    table_style_last(table, new > base ? STYLE_BAD : STYLE_GOOD);
    if (base == new)
        table_reword_last(table, "");
}

static void declare_counts(struct column columns[4], const struct annotate_view *view)
{
    const bool diff = is_diff(view);
    columns[0] = (struct column){diff ? "Base" : NULL, COLUMN_NUMBER, diff ? "base" : NULL};
    columns[1] = (struct column){diff ? "New" : "Self", COLUMN_NUMBER, diff ? "new" : "self"};
    columns[2] = (struct column){diff ? NULL : "Share", COLUMN_NUMBER};
    columns[3] = (struct column){diff ? "Change" : NULL, COLUMN_NUMBER};
}

static void add_functions(const struct document *document, const struct annotate_view *view)
{
    struct column columns[6] = {{"Function", COLUMN_SYMBOL}, {"In", COLUMN_TEXT}};
    declare_counts(columns + 2, view);
    struct table table =
        TABLE_IN(document, NULL, "functions", columns, view->annotation->function_count);
    for (size_t index = 0; index < table.rows_wanted; index++) {
        const struct annotated_function *const row = &view->annotation->functions[index];
        table_add(&table, row->function->title);
        table_add_origin(&table, row->function);
        add_counts(&table, view, row->counts);
        json_t *const details = table_row_details(&table);
        if (details)
            json_set_function(details, row->function);
    }
    table_finish(&table);
}

/* Debug information has no digest of a source file, so this goes by times and lengths. A binary
 * that was rebuilt since the run is newer than the run, and tells nothing. */
static enum source_state state_of(const struct source_text *text, const struct run *run,
                                  const struct module *module, uint32_t last_line)
{
    if (!text->path)
        return SOURCE_MISSING;
    if (last_line > text->line_count)
        return SOURCE_DIFFERENT;
    return text->modified > MIN(run->start_time, file_modification_time(module->key.path))
               ? SOURCE_NEWER
               : SOURCE_FOUND;
}

static void read_sources(struct listing *listing)
{
    const struct annotate_view *const view = listing->view;
    const struct annotated_file *const file = listing->file;
    const struct run *const run = view->runs[file->base_only ? SIDE_BASE : SIDE_NEW];
    const struct annotated_line *last = &file->lines[0];
    const struct annotated_line *removed = NULL;
    for (const struct annotated_line *line = file->lines; line < file->lines + file->line_count;
         line++) {
        last = line->ran[SIDE_NEW] || file->base_only ? line : last;
        removed = line->ran[SIDE_NEW] ? removed : line;
    }
    listing->text =
        source_text_read(file->path, view->source_folder, run_fact(run, TRACE_FACT_CWD));
    listing->state =
        state_of(&listing->text, run, last->module, file->base_only ? last->base_line : last->line);
    if (listing->state == SOURCE_DIFFERENT || file->base_only) {
        source_text_free(&listing->text);
        listing->text = (struct source_text){0};
    }
    if (!removed)
        return;
    const struct run *const base = view->runs[SIDE_BASE];
    listing->base_text = source_text_read(removed->base_file, NULL, run_fact(base, TRACE_FACT_CWD));
    if (listing->base_text.modified > base->start_time) {
        source_text_free(&listing->base_text);
        listing->base_text = (struct source_text){0};
    }
}

static const char *line_of(const struct source_text *text, uint32_t line)
{
    return line > 0 && line <= text->line_count ? text->lines[line - 1] : NULL;
}

/* `counted` is NULL for a line that did not run. */
static void add_line(struct listing *listing, uint32_t line, const struct annotated_line *counted)
{
    struct table *const table = &listing->table;
    const bool removed = counted && !counted->ran[SIDE_NEW] && line > 0;
    const char *const text =
        removed ? line_of(&listing->base_text, counted->base_line) : line_of(&listing->text, line);
    add_counts(table, listing->view, counted ? counted->counts : NULL);
    if (removed)
        table_add_format(table, "was %" PRIu32, counted->base_line);
    else
        table_add_format(table, line ? "%" PRIu32 : "-", line);
    table_style_last(table, STYLE_DIM);
    table_add(table, line == 0 ? "(code without a line)"
                     : text    ? text
                     : removed ? "(ran only in the base)"
                               : "");
    table_style_last(table, line == 0 || removed || !counted ? STYLE_DIM : STYLE_PLAIN);
    json_t *const details = table_row_details(table);
    if (!details)
        return;
    json_object_set_new(details, "line", removed ? json_null() : json_count(line));
    if (is_diff(listing->view))
        json_object_set_new(details, "base_line",
                            counted && counted->ran[SIDE_BASE] ? json_count(counted->base_line)
                                                               : json_null());
    json_set_text(details, "text", text);
}

static void add_gap(struct listing *listing)
{
    add_counts(&listing->table, listing->view, NULL);
    table_add(&listing->table, "…");
    table_style_last(&listing->table, STYLE_DIM);
    table_add(&listing->table, "");
}

static bool is_of_interest(const struct listing *listing, const struct annotated_line *line)
{
    return !listing->view->changes_only || line->counts[SIDE_BASE] != line->counts[SIDE_NEW];
}

/* Adds the lines from `first` to `last`, and moves `next` past the counted ones among them. */
static void add_range(struct listing *listing, uint64_t first, uint64_t last,
                      const struct annotated_line **next)
{
    const struct annotated_line *const end = listing->file->lines + listing->file->line_count;
    while (*next < end && (*next)->line < first)
        (*next)++;
    for (uint64_t line = first; line <= last; line++) {
        bool ran = false;
        for (; *next < end && (*next)->line == line; (*next)++) {
            add_line(listing, (uint32_t)line, *next);
            ran |= (*next)->ran[SIDE_NEW];
        }
        if (!ran && line_of(&listing->text, (uint32_t)line))
            add_line(listing, (uint32_t)line, NULL);
    }
}

static void add_lines(struct listing *listing)
{
    const struct annotated_file *const file = listing->file;
    const bool for_people = listing->table.format != OUTPUT_JSON;
    const uint64_t context = for_people ? MIN(listing->view->context, listing->text.line_count) : 0;
    const struct annotated_line *next = file->lines;
    uint64_t unshown = 0; /* the first line that is not shown yet */
    for (const struct annotated_line *line = file->lines; line < file->lines + file->line_count;
         line++) {
        if (for_people && !is_of_interest(listing, line))
            continue;
        const uint64_t around = line->line > 0 ? context : 0;
        const uint64_t first = MAX(unshown, line->line - MIN(around, line->line));
        if (for_people && first > unshown && unshown > 1 && listing->text.line_count > 0)
            add_gap(listing);
        add_range(listing, first, line->line + around, &next);
        unshown = MAX(unshown, line->line + around + 1);
    }
}

static void print_heading(const struct document *document, const struct listing *listing)
{
    static const char *const problems[] = {
        [SOURCE_NEWER] = "it is newer than the build, so its lines may have moved",
        [SOURCE_DIFFERENT] = "it has changed since the build, so only the counts are shown; "
                             "--source DIR names another copy",
        [SOURCE_MISSING] =
            "it was not found, so only the counts are shown; --source DIR says where it is"};
    const struct annotated_file *const file = listing->file;
    const uint64_t *const counts = file->counts;
    document_break(document);
    terminal_paragraph(
        document->stream, STYLE_BOLD, "File ", "%s: %s%s", *file->path ? file->path : "unknown",
        is_diff(listing->view) ? number_change(counts[SIDE_BASE], counts[SIDE_NEW]).text
                               : number_grouped(counts[SIDE_NEW]).text,
        file->base_only ? ", on lines that only the base ran" : "");
    if (!*file->path)
        document_remark(
            document, STYLE_WARNING, "warning",
            "this code has no debug information; build it with -g, or install its debug package");
    else if (listing->state != SOURCE_FOUND && !file->base_only)
        document_remark(document, STYLE_WARNING, "warning", "%s", problems[listing->state]);
}

static void add_file(const struct document *whole, const struct annotate_view *view,
                     const struct annotated_file *file)
{
    static const char *const states[] = {[SOURCE_FOUND] = "found",
                                         [SOURCE_NEWER] = "newer",
                                         [SOURCE_DIFFERENT] = "different",
                                         [SOURCE_MISSING] = "missing"};
    struct listing listing = {view, file};
    struct document document = *whole;
    read_sources(&listing);
    if (document.format == OUTPUT_JSON) {
        document.data = json_append_object(json_object_get(whole->data, "files"));
        json_set_text(document.data, "file", file->path);
        json_set_text(document.data, "source", states[listing.state]);
    } else {
        print_heading(&document, &listing);
    }
    struct column columns[6] = {[4] = {"Line", COLUMN_NUMBER}, [5] = {"", COLUMN_LABEL}};
    declare_counts(columns, view);
    listing.table = TABLE_IN(&document, NULL, "lines", columns, 0);
    add_lines(&listing);
    table_finish(&listing.table);
    source_text_free(&listing.text);
    source_text_free(&listing.base_text);
}

static void fill(const struct document *document, const void *subject)
{
    const struct annotate_view *const view = subject;
    const struct annotation *const annotation = view->annotation;
    const struct run *const run = view->runs[SIDE_NEW];
    view_add_command(document, "", run);
    view_add_filter(document, view->filter);
    view_add_counter(document, run, view->exact, view->complete);
    add_functions(document, view);
    if (document->format == OUTPUT_JSON)
        json_add_array(document->data, "files");
    size_t count = annotation->file_count;
    while (view->changes_only && document->format != OUTPUT_JSON && count > 0 &&
           annotation->files[count - 1].weight == 0)
        count--;
    for (size_t index = 0; index < MIN(count, document->top); index++)
        add_file(document, view, &annotation->files[index]);
    if (count > document->top || count == 0)
        document_break(document);
    if (count > document->top)
        document_remark(document, STYLE_DIM, "note",
                        "%s more file%s left out; see --top and --file",
                        number_grouped(count - document->top).text,
                        count - document->top == 1 ? " is" : "s are");
    if (count == 0)
        document_remark(document, STYLE_DIM, "note", "%s",
                        is_diff(view) ? "no line's count changed"
                                      : "no code that ran has lines; build it with -g");
    view_add_warnings(document, view->warnings, run->catalog);
}

bool annotate_show(const struct annotate_view *view, struct view_request request)
{
    return view_show(request, "annotate", view->runs[SIDE_NEW], fill, view);
}

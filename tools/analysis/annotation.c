#include "tools/analysis/annotation.h"

struct builder {
    struct annotation annotation;
    struct annotation_choice choice;
    struct number_map with_lines; /* the addresses of the functions that have any */
    struct number_map chosen;     /* likewise */
    struct number_map files;      /* a path's address to its index, plus 1 */
};

static bool takes_file(const char *pattern, const char *path)
{
    for (const char *rest = path; pattern && rest; rest = strchr(rest, '/')) {
        if (pattern_matches(pattern, rest) || (*rest == '/' && pattern_matches(pattern, rest + 1)))
            return true;
        rest += *rest == '/';
    }
    return !pattern;
}

static void note_line(struct builder *builder, const struct code_place *code)
{
    if (code->line > 0)
        number_map_insert(&builder->with_lines, (uintptr_t)code->function->key);
}

/* Functions arrive from the one that matters most. */
static void offer_function(struct builder *builder, const struct function *function, uint64_t base,
                           uint64_t new)
{
    struct annotation *const annotation = &builder->annotation;
    const struct annotation_choice *const choice = &builder->choice;
    const bool is_top =
        !choice->file && annotation->function_count < choice->top &&
        base != new &&number_map_find(&builder->with_lines, (uintptr_t)function->key);
    if (choice->function ? !function_matches(choice->function, function) : !is_top)
        return;
    number_map_insert(&builder->chosen, (uintptr_t)function->key);
    APPEND(annotation->functions, annotation->function_count,
           (struct annotated_function){function, {base, new}});
}

static void offer_line(struct builder *builder, const struct code_place *code,
                       struct annotated_line line)
{
    struct annotation *const annotation = &builder->annotation;
    const bool any_function = builder->choice.file && !builder->choice.function;
    if (!(any_function || number_map_find(&builder->chosen, (uintptr_t)code->function->key)) ||
        !takes_file(builder->choice.file, code->file))
        return;
    struct number_entry *const known = number_map_insert(&builder->files, (uintptr_t)code->file);
    if (known->number == 0) {
        APPEND(annotation->files, annotation->file_count,
               (struct annotated_file){code->file, .base_only = true});
        known->number = annotation->file_count;
    }
    struct annotated_file *const file = &annotation->files[known->number - 1];
    file->base_only &= !line.ran[SIDE_NEW];
    line.line = code->line;
    line.module = code->function->module;
    APPEND(file->lines, file->line_count, line);
}

/* A line that only the base ran comes before the line that now has its number. */
static int compare_lines(const void *left_line, const void *right_line)
{
    const struct annotated_line *const left = left_line;
    const struct annotated_line *const right = right_line;
    if (left->line != right->line || left->line == 0)
        return COMPARE(left->line, right->line);
    if (left->ran[SIDE_NEW] != right->ran[SIDE_NEW])
        return COMPARE(left->ran[SIDE_NEW], right->ran[SIDE_NEW]);
    return left->ran[SIDE_NEW] ? 0 : COMPARE(left->base_line, right->base_line);
}

static void merge_line(struct annotated_line *sum, const struct annotated_line *more)
{
    for (size_t side = 0; side < SIDES; side++) {
        sum->counts[side] += more->counts[side];
        sum->ran[side] |= more->ran[side];
    }
    if (!sum->base_file) {
        sum->base_file = more->base_file;
        sum->base_line = more->base_line;
    }
}

/* A line that is inlined into several functions has a row for each, and those become one. If one
 * of them lost the line and another has it, the line is still there, so it keeps both counts. */
static void finish_file(struct annotated_file *file)
{
    struct number_map survivors = {0}; /* a line of the base to its line in the new file */
    for (size_t index = 0; index < file->line_count; index++) {
        const struct annotated_line *const line = &file->lines[index];
        if (line->ran[SIDE_NEW] && line->base_line)
            number_map_insert(&survivors, line->base_line)->number = line->line;
    }
    for (size_t index = 0; index < file->line_count; index++) {
        struct annotated_line *const line = &file->lines[index];
        const struct number_entry *const survivor =
            !line->ran[SIDE_NEW] && line->base_line ? number_map_find(&survivors, line->base_line)
                                                    : NULL;
        line->line = survivor ? (uint32_t)survivor->number : line->line;
        line->ran[SIDE_NEW] |= survivor != NULL;
    }
    number_map_free(&survivors);
    SORT(file->lines, file->line_count, compare_lines);
    size_t kept = 0;
    for (size_t index = 0; index < file->line_count; index++) {
        if (kept > 0 && compare_lines(&file->lines[kept - 1], &file->lines[index]) == 0)
            merge_line(&file->lines[kept - 1], &file->lines[index]);
        else
            file->lines[kept++] = file->lines[index];
    }
    file->line_count = kept;
    for (size_t index = 0; index < kept; index++) {
        const uint64_t *const counts = file->lines[index].counts;
        file->counts[SIDE_BASE] += counts[SIDE_BASE];
        file->counts[SIDE_NEW] += counts[SIDE_NEW];
        file->weight +=
            MAX(counts[SIDE_BASE], counts[SIDE_NEW]) - MIN(counts[SIDE_BASE], counts[SIDE_NEW]);
    }
}

static int compare_files(const void *left_file, const void *right_file)
{
    const struct annotated_file *const left = left_file;
    const struct annotated_file *const right = right_file;
    return left->weight != right->weight ? COMPARE(right->weight, left->weight)
                                         : strcmp(left->path, right->path);
}

static struct annotation finish(struct builder *builder)
{
    struct annotation *const annotation = &builder->annotation;
    for (size_t index = 0; index < annotation->file_count; index++)
        finish_file(&annotation->files[index]);
    SORT(annotation->files, annotation->file_count, compare_files);
    number_map_free(&builder->with_lines);
    number_map_free(&builder->chosen);
    number_map_free(&builder->files);
    return *annotation;
}

struct annotation annotation_of_run(const struct profile *profile, struct annotation_choice choice)
{
    struct builder builder = {.choice = choice};
    for (size_t index = 0; index < profile->line_count; index++)
        note_line(&builder, &profile->lines[index].code);
    for (size_t index = 0; index < profile->function_count; index++)
        offer_function(&builder, profile->functions[index].function, 0,
                       profile->functions[index].self);
    for (size_t index = 0; index < profile->line_count; index++)
        offer_line(&builder, &profile->lines[index].code,
                   (struct annotated_line){.counts[SIDE_NEW] = profile->lines[index].self,
                                           .ran[SIDE_NEW] = true});
    return finish(&builder);
}

struct annotation annotation_of_diff(const struct profile_diff *diff,
                                     struct annotation_choice choice)
{
    struct builder builder = {.choice = choice};
    for (size_t index = 0; index < diff->lines.count; index++)
        note_line(&builder, &diff->lines.items[index].code);
    for (size_t index = 0; index < diff->functions.count; index++) {
        const struct change *const change = &diff->functions.items[index];
        offer_function(&builder, change->code.function,
                       change_value(change, SIDE_BASE, MEASURE_COUNT),
                       change_value(change, SIDE_NEW, MEASURE_COUNT));
    }
    for (size_t index = 0; index < diff->lines.count; index++) {
        const struct change *const change = &diff->lines.items[index];
        const struct summary_row *const base = change->rows[SIDE_BASE];
        offer_line(
            &builder, &change->code,
            (struct annotated_line){.counts = {change_value(change, SIDE_BASE, MEASURE_COUNT),
                                               change_value(change, SIDE_NEW, MEASURE_COUNT)},
                                    .ran = {base != NULL, change->rows[SIDE_NEW] != NULL},
                                    .base_file = base ? base->code.file : NULL,
                                    .base_line = base ? base->code.line : 0});
    }
    return finish(&builder);
}

void annotation_free(struct annotation *annotation)
{
    for (size_t index = 0; index < annotation->file_count; index++)
        free(annotation->files[index].lines);
    free(annotation->files);
    free(annotation->functions);
}

/* Parts that the results for people have in common. */
#ifndef TOOLS_VIEWS_TEXT_H
#define TOOLS_VIEWS_TEXT_H

#include "tools/analysis/summary.h"
#include "tools/base/numbers.h"
#include "tools/render/table.h"

/* "Instructions", as a column's heading. */
const char *text_unit_heading(const struct run *run);
/* "instructions:soft, exact" and the like. */
const char *text_counter(const struct run *run, bool exact, bool complete);
/* "t1 (rustc)". */
const char *text_thread(const struct thread *thread);
/* "±4.5". */
struct number_text text_noise(struct range range);

void text_print_command(FILE *stream, const char *prefix, const struct run *run);
void text_print_filter(FILE *stream, const struct filter *filter);
/* A blank line, the table, and a line about the rows left out. Nothing if the table is empty. */
void text_print_table(FILE *stream, struct table *table, size_t rows_in_all);
/* One line for each function, at most `most` of them. */
void text_print_stack(FILE *stream, const struct stack *stack, size_t most);
/* After a blank line. The catalog's come too, so call it after all else. */
void text_print_warnings(FILE *stream, const struct warnings *warnings,
                         const struct catalog *catalog);

#endif

/* The parts of `report`, `diff` and `aggregate` that come from a profile. */
#ifndef TOOLS_VIEWS_PROFILE_H
#define TOOLS_VIEWS_PROFILE_H

#include "tools/views/view.h"

/* What was recorded, or else how to record it. */
void profile_add_fact(const struct document *document, const struct totals *totals);
/* `by_total` puts them in order of their inclusive counts. */
void profile_add_functions(const struct document *document, const struct totals *totals,
                           bool by_total);
void profile_add_lines(const struct document *document, const struct totals *totals);
void profile_add_modules(const struct document *document, const struct totals *totals);
/* The functions and lines whose counts differ between the runs. */
void profile_add_noise(const struct document *document, const struct summary *summary);

/* How to get a profile, as a sentence's end; NULL where there is no translator to record one. */
const char *profile_advice(void);

/* Each adds a cell. "lvm.c", or the module if the file is unknown. */
void table_add_origin(struct table *table, const struct function *function);
/* "lvm.c:120". */
void table_add_line(struct table *table, const char *file, uint32_t line);

/* `function`, `file`, `module` and, if it has any, `shares_code_with`. */
void json_set_function(json_t *object, const struct function *function);
/* `file`, `line` and `function`. */
void json_set_line(json_t *object, const struct code_place *code);

#endif

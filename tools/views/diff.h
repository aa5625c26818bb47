/* What `detshim diff` shows: the changes, and the gate's verdict if it has any limits. */
#ifndef TOOLS_VIEWS_DIFF_H
#define TOOLS_VIEWS_DIFF_H

#include "tools/analysis/gate.h"
#include "tools/views/view.h"

bool diff_show(const struct diff *diff, const struct gate *gate, struct view_request request);

/* "+412 instructions (+0.30%)". The texts last as long as the catalog. */
const char *diff_change_text(const struct diff *diff, const struct change *change);
/* "region 'parse' grew by 412 instructions (+0.30%), above the limit of 0.1%". */
const char *diff_breach_text(const struct diff *diff, const struct breach *breach);

/* Its parts. */
void diff_add_verdict(const struct document *document, const struct diff *diff,
                      const struct gate *gate);
void diff_add_total(const struct document *document, const struct diff *diff);
void diff_add_tables(const struct document *document, const struct diff *diff);

/* `base`, `new`, `base_median` and `new_median`, of the count. */
void json_set_sides(json_t *object, const struct change *change);

#endif

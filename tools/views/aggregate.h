/* What `detshim aggregate` shows of repeated runs. */
#ifndef TOOLS_VIEWS_AGGREGATE_H
#define TOOLS_VIEWS_AGGREGATE_H

#include "tools/analysis/aggregate.h"
#include "tools/views/view.h"

bool aggregate_show(const struct aggregate *aggregate, struct view_request request);

/* Its parts. `frames` is as for json_stack. */
void aggregate_add_tables(const struct document *document, const struct aggregate *aggregate,
                          struct number_map *frames);
void aggregate_add_divergence(const struct document *document, const struct alignment *alignment,
                              struct number_map *frames);

/* "in `typeck`, between malloc at a.c:10 and free", with names shortened so that it may fit the
 * room. It lasts as long as the catalog. */
const char *place_text_within(const struct interval_place *place, size_t room);
/* `thread`, `interval`, `region`, `where` and `stack`. */
void json_set_place(json_t *object, const struct interval_place *place, struct number_map *frames);
/* The thread's earliest difference, with the first of each other kind in `later`; or null. */
json_t *json_divergence(const struct aligned_thread *thread, struct number_map *frames);

#endif

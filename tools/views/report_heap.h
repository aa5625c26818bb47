/* The heap in a report: its peak, its leaks and its temporaries. */
#ifndef TOOLS_VIEWS_REPORT_HEAP_H
#define TOOLS_VIEWS_REPORT_HEAP_H

#include "tools/analysis/totals.h"
#include "tools/render/document.h"

/* Lines of the heading, or a page's cards. */
void report_add_heap(const struct document *document, const struct totals *totals);

void json_set_heap_use(json_t *object, const struct heap_use *use);
/* `heap`, of a run or a process. */
void json_set_heap(json_t *object, const struct heap_totals *heap);

#endif

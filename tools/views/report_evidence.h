/* The part of a report's JSON that says how far its numbers can be trusted, and what can move them.
 */
#ifndef TOOLS_VIEWS_REPORT_EVIDENCE_H
#define TOOLS_VIEWS_REPORT_EVIDENCE_H

#include "tools/views/view.h"

/* `causes` and `inputs`. */
void report_json_add_evidence(json_t *data, const struct totals *totals);

#endif

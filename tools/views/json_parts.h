/* Parts that the JSON results have in common. */
#ifndef TOOLS_VIEWS_JSON_PARTS_H
#define TOOLS_VIEWS_JSON_PARTS_H

#include "tools/analysis/summary.h"
#include "tools/render/json.h"

/* {function, file, line, module, offset, inlined} for each function at the frame. */
json_t *json_frame(struct frame *frame);
/* The same for a whole stack, from the innermost. `frames` is a cache that lets stacks share their
 * items; it starts zeroed and is released with json_frames_free. */
json_t *json_stack(const struct stack *stack, struct number_map *frames);
void json_frames_free(struct number_map *frames);

/* `counter`, `unit`, `exact` and `complete`. */
void json_set_counter(json_t *object, const struct run *run, bool exact, bool complete);
void json_set_range(json_t *object, const char *key, struct range range);
void json_set_texts(json_t *object, const char *key, const struct warnings *texts);
/* The catalog's come too, so call it after all else. */
void json_set_warnings(json_t *object, const struct warnings *warnings,
                       const struct catalog *catalog);

#endif

/* Which part of a run to look at. Each field is a name or a glob, or NULL for everything. */
#ifndef TOOLS_ANALYSIS_FILTER_H
#define TOOLS_ANALYSIS_FILTER_H

#include "tools/reader/trace/events.h"

struct filter {
    const char *process; /* by id, program or pid */
    const char *thread;  /* by id, name or kernel thread id */
    const char *region;  /* what runs while such a region is open */
    const char *module;  /* calls with such a module anywhere in their stack */
    const char *ignored; /* a list of processes to leave out, each named as for `process` */
};

bool pattern_matches(const char *pattern, const char *text);

bool filter_is_set(const struct filter *filter);
bool filter_takes_image(const struct filter *filter, const struct image *image);
bool filter_takes_thread(const struct filter *filter, const struct thread *thread);
bool filter_takes_module(const struct filter *filter, const struct module *module);
/* Whether it may take any of the work of a program that `parent` started and that has no trace.
 * `path` is empty for a fork. */
bool filter_takes_untraced(const struct filter *filter, const struct image *parent,
                           const char *path);
bool filter_takes_stack(const struct filter *filter, const struct stack *stack);
bool filter_takes_draw(const struct filter *filter, const struct event *draw);

#endif

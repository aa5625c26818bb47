/* The counts of chosen lines, by source file, ready to be shown beside the source. */
#ifndef TOOLS_ANALYSIS_ANNOTATION_H
#define TOOLS_ANALYSIS_ANNOTATION_H

#include "tools/analysis/profile_diff.h"

/* Each glob may be NULL. With neither, the choice is the `top` functions that cost or changed most
 * and have lines. */
struct annotation_choice {
    const char *function; /* see function_matches */
    const char *file;     /* a path, or its last parts */
    size_t top;
};

/* For one run, the counts are on SIDE_NEW. */
struct annotated_line {
    uint32_t line; /* for one that only the base ran: where it would be in the new file */
    uint64_t counts[SIDES];
    bool ran[SIDES];
    const char *base_file; /* these two if the base ran it */
    uint32_t base_line;
    const struct module *module; /* one that holds it, in the new build if that ran it */
};

struct annotated_file {
    const char *path; /* empty for code without one */
    bool base_only;   /* the new build ran no function of it, so its lines are those of the base */
    uint64_t counts[SIDES];
    uint64_t weight;              /* the sum of its lines' changes, whatever their signs */
    struct annotated_line *lines; /* ascending; line 0 is code without a line */
    size_t line_count;
};

struct annotated_function {
    const struct function *function;
    uint64_t counts[SIDES];
};

struct annotation {
    struct annotated_function *functions; /* those chosen by name or as the top */
    size_t function_count;
    struct annotated_file *files; /* from the heaviest */
    size_t file_count;
};

struct annotation annotation_of_run(const struct profile *profile, struct annotation_choice choice);
struct annotation annotation_of_diff(const struct profile_diff *diff,
                                     struct annotation_choice choice);
void annotation_free(struct annotation *annotation);

#endif

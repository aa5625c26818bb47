/* Which line of a function in one build is which in another. The source of the base is usually
 * gone, so this goes by the lines' order, distances, sizes and counts. */
#ifndef TOOLS_ANALYSIS_LINE_MATCHING_H
#define TOOLS_ANALYSIS_LINE_MATCHING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_LINE SIZE_MAX

struct counted_line {
    uint32_t line;
    uint64_t count;
    uint64_t size; /* how many different instructions of it ran */
};

/* The lines of one function that ran and lie in one file, in ascending order. */
struct counted_lines {
    const struct counted_line *items;
    size_t count;
};

/* For each line of `base`, its partner's index in `new` or NO_LINE; partners keep their order.
 * `shift` is how far the function's first line moved, if that is known. Free the result. */
size_t *lines_match(struct counted_lines base, struct counted_lines new, int64_t shift,
                    bool shift_is_known);

#endif

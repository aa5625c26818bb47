/* A sequence alignment. A pair of lines scores, and more so if they are alike. An edit
 * shifts all the lines below it alike, so each change of the shift costs. For example, with a line
 * inserted at 11:
 *
 *     base   10: 5             11: 900   12: 900   13: 5
 *     new    10: 5   11: 100   12: 900   13: 900   14: 5
 *
 * One change of the shift, from 0 to 1, buys three equal pairs, and line 11 is left as added. */
#include "tools/analysis/line_matching.h"

#include "tools/base/memory.h"
#include "tools/base/number_map.h"

enum {
    PAIR_SCORE = 2,
    SAME_SIZE_SCORE = 7,
    SAME_COUNT_SCORE = 9,
    SAME_LINE_SCORE = 18, /* both are equal */
    SHIFT_COST = 5,
    UNKNOWN_SHIFT_COST = 1, /* for starting at any shift, where none is expected */
    MOST_PAIRS = 1 << 25,   /* beyond it, only the expected shift is tried */
};

/* The best chain of pairs that ends in some pair. Pairs are numbered from 1, row by row. */
struct chain {
    int32_t score;
    uint32_t last; /* 0 for the empty chain */
};

static struct chain better(struct chain first, struct chain second)
{
    return second.score > first.score ? second : first;
}

static int64_t shift_of(const struct counted_line *base, const struct counted_line *new)
{
    return (int64_t) new->line - (int64_t)base->line;
}

static int32_t score_of(const struct counted_line *base, const struct counted_line *new)
{
    if (base->size == new->size)
        return base->count == new->count ? SAME_LINE_SCORE : SAME_SIZE_SCORE;
    return base->count == new->count ? SAME_COUNT_SCORE : PAIR_SCORE;
}

/* The same code with other counts, or the same counts on other lines. */
static bool match_in_order(struct counted_lines base, struct counted_lines new)
{
    bool same_code = base.count == new.count;
    bool same_counts = base.count == new.count;
    for (size_t index = 0; base.count == new.count &&index < base.count; index++) {
        same_code &=
            shift_of(&base.items[index], &new.items[index]) == shift_of(base.items, new.items) &&
            base.items[index].size == new.items[index].size;
        same_counts &= base.items[index].count == new.items[index].count;
    }
    return same_code || same_counts;
}

static void match_at_shift(struct counted_lines base, struct counted_lines new, int64_t shift,
                           size_t *partners)
{
    for (size_t row = 0, column = 0; row < base.count; row++) {
        while (column < new.count && shift_of(&base.items[row], &new.items[column]) < shift)
            column++;
        if (column < new.count && shift_of(&base.items[row], &new.items[column]) == shift)
            partners[row] = column;
    }
}

/* Pairs with one shift are always in order, so the best chain for each shift is all that is kept.
 */
static struct chain *chain_at_shift(struct number_map *by_shift, int64_t shift)
{
    struct number_entry *const entry =
        number_map_insert(by_shift, (uint64_t)(shift + (INT64_C(1) << 33)));
    if (!entry->pointer) {
        entry->pointer = xmalloc(sizeof(struct chain));
        *(struct chain *)entry->pointer = (struct chain){INT32_MIN, 0};
    }
    return entry->pointer;
}

static void align(struct counted_lines base, struct counted_lines new, int64_t shift,
                  int32_t first_cost, size_t *partners)
{
    uint32_t *const previous = NEW_ARRAY(previous, base.count * new.count + 1); /* by pair */
    /* The best chain within the earlier rows and the first so many columns. */
    struct chain *const within = NEW_ARRAY(within, new.count + 1);
    struct number_map by_shift = {0};
    *chain_at_shift(&by_shift, shift) = (struct chain){0};
    uint32_t pair = 0;
    for (const struct counted_line *from = base.items; from < base.items + base.count; from++) {
        struct chain above_left = within[0];
        for (size_t column = 0; column < new.count; column++) {
            const struct counted_line *const to = &new.items[column];
            struct chain *const same_shift = chain_at_shift(&by_shift, shift_of(from, to));
            const struct chain before =
                better(better(*same_shift, (struct chain){-first_cost, 0}),
                       (struct chain){above_left.score - SHIFT_COST, above_left.last});
            previous[++pair] = before.last;
            *same_shift = (struct chain){before.score + score_of(from, to), pair};
            above_left = within[column + 1];
            within[column + 1] = better(better(above_left, within[column]), *same_shift);
        }
    }
    for (pair = within[new.count].last; pair && new.count; pair = previous[pair])
        partners[(pair - 1) / new.count] = (pair - 1) % new.count;
    size_t cursor = 0;
    for (const struct number_entry *entry; (entry = number_map_next(&by_shift, &cursor));)
        free(entry->pointer);
    number_map_free(&by_shift);
    free(within);
    free(previous);
}

size_t *lines_match(struct counted_lines base, struct counted_lines new, int64_t shift,
                    bool shift_is_known)
{
    size_t *const partners = NEW_ARRAY(partners, base.count);
    const bool in_order = match_in_order(base, new);
    for (size_t index = 0; index < base.count; index++)
        partners[index] = in_order ? index : NO_LINE;
    if (in_order || new.count == 0)
        return partners;
    if (base.count > MOST_PAIRS / new.count)
        match_at_shift(base, new, shift, partners);
    else
        align(base, new, shift, shift_is_known ? SHIFT_COST : UNKNOWN_SHIFT_COST, partners);
    return partners;
}

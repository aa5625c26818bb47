#include "tools/analysis/blame.h"

enum {
    MOST_REGIONS_BLAMED = 3, /* each takes another pass over the runs */
    NEGLIGIBLE_RATIO = 1000, /* of the first cause's growth to that of one not worth naming */
};

static bool grew(const struct change *change)
{
    return change->status != CHANGE_WITHIN_NOISE &&
           change_value(change, SIDE_NEW, MEASURE_COUNT) >
               change_value(change, SIDE_BASE, MEASURE_COUNT);
}

static void add_culprit(struct breach *breach, const struct profile_diff *profile,
                        const struct change *function)
{
    struct culprit *const culprit = &breach->culprits[breach->culprit_count++];
    *culprit = (struct culprit){function->name, function->code,
                                change_value(function, SIDE_BASE, MEASURE_COUNT),
                                change_value(function, SIDE_NEW, MEASURE_COUNT)};
    culprit->code.line = 0;
    for (size_t index = 0; index < profile->lines.count && culprit->code.line == 0; index++) {
        const struct change *const line = &profile->lines.items[index];
        if (line->name == function->name && line->code.line > 0 && grew(line))
            culprit->code = line->code;
    }
}

static uint64_t growth_of(const struct culprit *culprit)
{
    return culprit->new - culprit->base;
}

/* The functions come largest change first. */
static void blame(struct breach *breach, const struct profile_diff *profile)
{
    for (size_t index = 0;
         index < profile->functions.count && breach->culprit_count < MOST_CULPRITS; index++)
        if (grew(&profile->functions.items[index]))
            add_culprit(breach, profile, &profile->functions.items[index]);
    while (breach->culprit_count > 1 && growth_of(&breach->culprits[breach->culprit_count - 1]) <
                                            growth_of(&breach->culprits[0]) / NEGLIGIBLE_RATIO)
        breach->culprit_count--;
}

/* A glob that matches the name alone, even if it is `operator*`. Free it. */
static char *literal_glob(const char *name)
{
    char *const glob = xcalloc(2 * strlen(name) + 1, 1);
    for (char *end = glob; *name; *end++ = *name++)
        if (strchr("*?[\\", *name))
            *end++ = '\\';
    return glob;
}

static void blame_within_region(struct breach *breach, const struct diff *diff)
{
    char *const region = literal_glob(breach->change->name);
    struct filter filter = diff->sides[SIDE_BASE].first->filter;
    filter.region = region;
    struct summary sides[SIDES];
    for (size_t side = 0; side < SIDES; side++)
        sides[side] = summary_build(diff->sides[side].runs, diff->sides[side].run_count, filter,
                                    SUMMARY_WITHOUT_CALLERS);
    struct profile_diff profile = profile_diff_build(sides);
    blame(breach, &profile);
    profile_diff_free(&profile);
    for (size_t side = 0; side < SIDES; side++)
        summary_free(&sides[side]);
    free(region);
}

static bool is_among(const struct change *change, struct changes changes)
{
    for (size_t index = 0; index < changes.count; index++)
        if (change == &changes.items[index])
            return true;
    return false;
}

void blame_breaches(struct gate *gate, const struct diff *diff)
{
    /* A filter holds one region, so under --region an inner region cannot be chosen as well. */
    size_t regions_left = diff->sides[SIDE_BASE].first->filter.region ? 0 : MOST_REGIONS_BLAMED;
    for (size_t index = 0; diff->profile.kind != PROFILE_KIND_NONE && index < gate->breach_count;
         index++) {
        struct breach *const breach = &gate->breaches[index];
        if (breach->change == &diff->total) {
            blame(breach, &diff->profile);
        } else if (breach->change->code.function) {
            add_culprit(breach, &diff->profile, breach->change);
        } else if (regions_left > 0 && is_among(breach->change, diff->regions)) {
            regions_left--;
            blame_within_region(breach, diff);
        }
    }
}

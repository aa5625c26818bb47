#include "tools/analysis/topdown.h"

enum { INTEL_WIDTH = 4, ZEN_4_WIDTH = 6, ZEN_5_WIDTH = 8 };

const struct category_names category_names[CATEGORY_COUNT] = {
    {"retiring", "Retiring"},
    {"bad_speculation", "Bad speculation"},
    {"frontend_bound", "Frontend"},
    {"backend_bound", "Backend"},
    {"smt_contention", "Other thread"},
    {"heavy_operations", "Heavy operations"},
    {"light_operations", "Light operations"},
    {"branch_mispredicts", "Mispredicts"},
    {"machine_clears", "Machine clears"},
    {"fetch_latency", "Fetch latency"},
    {"fetch_bandwidth", "Fetch bandwidth"},
    {"memory_bound", "Memory"},
    {"core_bound", "Core"},
};

bool shares_has_category(enum topdown_method method, enum topdown_category category)
{
    if (category == CATEGORY_SIBLING)
        return method == TOPDOWN_ZEN_4 || method == TOPDOWN_ZEN_5;
    return category < CATEGORY_SIBLING || method == TOPDOWN_METRICS_LEVEL_2;
}

/* Each of these fills `slots` by category and returns the total. */

static double from_metrics(enum topdown_method method, const double *counts, double *slots)
{
    for (size_t parent = CATEGORY_RETIRING; parent <= CATEGORY_BACKEND; parent++) {
        slots[parent] = counts[TOPDOWN_RETIRING_SLOTS + parent];
        if (method != TOPDOWN_METRICS_LEVEL_2)
            continue;
        double *const halves = &slots[CATEGORY_HEAVY_OPERATIONS + 2 * parent];
        halves[0] = counts[TOPDOWN_HEAVY_OPERATION_SLOTS + parent];
        halves[1] = slots[parent] - halves[0];
    }
    return counts[TOPDOWN_SLOTS];
}

static double from_intel_events(const double *counts, double *slots)
{
    const double total = INTEL_WIDTH * counts[TOPDOWN_INTEL_CYCLES];
    slots[CATEGORY_RETIRING] = counts[TOPDOWN_INTEL_RETIRED];
    slots[CATEGORY_FRONTEND] = counts[TOPDOWN_INTEL_UNDELIVERED];
    slots[CATEGORY_BAD_SPECULATION] = counts[TOPDOWN_INTEL_ISSUED] - counts[TOPDOWN_INTEL_RETIRED] +
                                      INTEL_WIDTH * counts[TOPDOWN_INTEL_RECOVERY_CYCLES];
    slots[CATEGORY_BACKEND] = total - slots[CATEGORY_RETIRING] - slots[CATEGORY_FRONTEND] -
                              slots[CATEGORY_BAD_SPECULATION];
    return total;
}

static double from_zen_events(double width, const double *counts, double *slots)
{
    const double total = width * counts[TOPDOWN_ZEN_CYCLES];
    slots[CATEGORY_RETIRING] = counts[TOPDOWN_ZEN_RETIRED];
    slots[CATEGORY_BAD_SPECULATION] = counts[TOPDOWN_ZEN_DISPATCHED] - counts[TOPDOWN_ZEN_RETIRED];
    slots[CATEGORY_FRONTEND] = counts[TOPDOWN_ZEN_FRONTEND_SLOTS];
    slots[CATEGORY_BACKEND] = counts[TOPDOWN_ZEN_BACKEND_SLOTS];
    /* The remainder: an event of its own would need a sixth counter. */
    slots[CATEGORY_SIBLING] =
        total - counts[TOPDOWN_ZEN_DISPATCHED] - slots[CATEGORY_FRONTEND] - slots[CATEGORY_BACKEND];
    return total;
}

bool shares_compute(enum topdown_method method, const double *counts, struct topdown_shares *shares)
{
    double slots[CATEGORY_COUNT] = {0};
    *shares = (struct topdown_shares){0};
    if (topdown_uses_metrics(method))
        shares->slots = from_metrics(method, counts, slots);
    else if (method == TOPDOWN_INTEL_GENERIC)
        shares->slots = from_intel_events(counts, slots);
    else if (method != TOPDOWN_NONE)
        shares->slots =
            from_zen_events(method == TOPDOWN_ZEN_4 ? ZEN_4_WIDTH : ZEN_5_WIDTH, counts, slots);
    if (shares->slots <= 0)
        return false;
    /* Differences of rounded or skewed counts can fall just outside the range. */
    for (size_t category = 0; category < CATEGORY_COUNT; category++)
        if (slots[category] > 0)
            shares->share[category] =
                slots[category] < shares->slots ? slots[category] / shares->slots : 1;
    return true;
}

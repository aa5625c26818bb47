#include "tools/analysis/overcount.h"

#include "shim/counter/activate.h"

#include <string.h>

static bool counts_with(const struct run *run, enum counter_kind kind)
{
    return strcmp(run_fact(run, TRACE_FACT_COUNTER), counter_kind_name(kind)) == 0;
}

/* The first release subtracted none, and did not write the fact. */
bool overcount_includes_faults(const struct run *run)
{
    const char *const faults = run_fact(run, TRACE_FACT_PAGE_FAULTS);
    return counts_with(run, COUNTER_MINUS_INTERRUPTS) &&
           (!*faults || strcmp(faults, "included") == 0);
}

const char *overcount_caveat(const struct run *run)
{
    if (overcount_includes_faults(run))
        return "each page fault or other exception adds one to these counts, and an interval may "
               "be off by one more";
    if (counts_with(run, COUNTER_MINUS_INTERRUPTS))
        return "interrupts and page faults are subtracted, but any other exception adds one, and "
               "an interval may be off by one";
    return counts_with(run, COUNTER_MINUS_EXCEPTIONS) ? "an interval may be off by one" : NULL;
}

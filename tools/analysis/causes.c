#include "tools/analysis/causes.h"

#define OR_IGNORE "or leave it out with --ignore-process"

static const struct {
    const char *name;
    uint32_t clears;
    const char *problem; /* NULL if each subject is a sentence of its own */
    const char *advice;
} kinds[CAUSE_KINDS] = {
    [CAUSE_UNREADABLE_FILE] = {"unreadable-file", CLAIM_COMPLETE, NULL, NULL},
    [CAUSE_DAMAGED_FILE] = {"damaged-file", CLAIM_COMPLETE, NULL, NULL},
    [CAUSE_RECORDS_LOST] = {"records-lost", CLAIM_COMPLETE, "records were lost",
                            "The counts are too low; fix the cause and record again"},
    [CAUSE_TRACE_LOST] = {"trace-lost", CLAIM_COMPLETE, "a process has no trace file",
                          "It could not write to the folder, or its file was removed; the numbers "
                          "are too low"},
    [CAUSE_NOT_FOLLOWED] = {"not-followed", CLAIM_COMPLETE,
                            "an exec dropped LD_PRELOAD and was not followed",
                            "Its work was not counted. Pass LD_PRELOAD on to it, " OR_IGNORE},
    [CAUSE_NOT_TRACED] =
        {"not-traced", CLAIM_COMPLETE, "started but left no trace",
         "The shim was not loaded there, or the process ended before it could begin. Its work was "
         "not counted. Record it with `detshim run`, " OR_IGNORE},
    [CAUSE_STILL_RUNNING] = {"still-running", CLAIM_COMPLETE, "a process is still running",
                             "Wait until it has ended, " OR_IGNORE},
    [CAUSE_END_UNSEEN] = {"end-unseen", CLAIM_EXACT,
                          "ended abruptly (killed or crashed), or had not ended",
                          "Every finished call is recorded; later work may not be. Let it exit, or "
                          "have its parent wait for it, " OR_IGNORE},
    [CAUSE_CUT_OFF] = {"cut-off", CLAIM_EXACT,
                       "a thread was still computing when its process was ended",
                       "The end of its work was not counted. Let it finish, or look at the others "
                       "with --thread or --ignore-process"},
    [CAUSE_UNTRANSLATED] = {"untranslated", CLAIM_EXACT,
                            "intervals are flagged as not exact, since their thread had left the "
                            "translator",
                            "Use a hardware counter, or look at the other threads with --thread"},
    [CAUSE_COUNTER_OFF] = {"counter-off", CLAIM_EXACT,
                           "intervals are flagged as not exact, since the counter was not running "
                           "or could not be read",
                           "`detshim doctor` checks the counters"},
    [CAUSE_SPANS_LOSS] = {"spans-loss", CLAIM_COMPLETE | CLAIM_EXACT,
                          "intervals are flagged as not exact, since calls within them could not "
                          "be recorded",
                          "Record again"},
    [CAUSE_LATE_START] = {"late-start", CLAIM_EXACT,
                          "intervals are flagged as not exact, since their thread ran uncounted "
                          "before the shim first saw it",
                          "instructions:soft sees every thread from its start"},
    [CAUSE_UNKNOWN_FLAG] = {"unknown-flag", CLAIM_EXACT,
                            "intervals are flagged as not exact, for an unknown reason",
                            "A newer detshim may know it"},
    [CAUSE_OTHER_COUNTER] = {"other-counter", CLAIM_EXACT, "some processes used another counter",
                             "The totals mix different units; look at one process with --process"},
    [CAUSE_NOISY_COUNTER] = {"noisy-counter", CLAIM_EXACT, NULL, NULL},
};

const char *cause_name(enum cause_kind kind)
{
    return kinds[kind].name;
}

uint32_t cause_clears(enum cause_kind kind)
{
    return kinds[kind].clears;
}

bool causes_allow(const struct causes *causes, enum run_claim claim)
{
    for (size_t index = 0; index < causes->count; index++)
        if (!causes->items[index].left_out && cause_clears(causes->items[index].kind) & claim)
            return false;
    return true;
}

/* The counter's name says that it is noisy, so that needs no warning. */
void causes_warn(const struct causes *causes, struct warnings *warnings)
{
    for (enum cause_kind kind = 0; kind < CAUSE_NOISY_COUNTER; kind++) {
        struct subjects subjects = {0};
        for (size_t index = 0; index < causes->count; index++) {
            const struct cause *const cause = &causes->items[index];
            if (cause->kind != kind || cause->left_out)
                continue;
            if (kinds[kind].problem)
                subjects_add(&subjects, "%s", cause->subject);
            else
                warnings_add(warnings, "%s", cause->subject);
        }
        warnings_add_about(warnings, &subjects, kinds[kind].problem, kinds[kind].advice);
    }
}

const char *causes_first_obstacle(const struct causes *causes, struct catalog *catalog)
{
    struct warnings warnings = {0};
    causes_warn(causes, &warnings);
    const char *const first =
        warnings.count ? catalog_string(catalog, span_of(warnings.texts[0])) : NULL;
    warnings_free(&warnings);
    return first;
}

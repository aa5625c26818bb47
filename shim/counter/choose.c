#include "shim/counter/choose.h"

struct chooser {
    const struct counter_request *request;
    struct hardware_settings settings;
    struct counter_choice *choice;
    struct text *message;
};

/* Threads and children inherit the affinity, so the whole run stays on one type of core. */
static bool adopt(const struct chooser *chooser, const struct assessment *assessment,
                  const char *name, const struct text *remark)
{
    if (remark->length != 0)
        text_format(chooser->message,
                    assessment->available ? "%s is not exact: %s" : "%s is not available: %s", name,
                    remark->data);
    if (!assessment->available)
        return false;
    if (assessment->core.mixed)
        cpu_set_apply(0, &assessment->core.cpus);
    *chooser->choice = assessment->choice;
    return true;
}

/* NULL, or why the translator cannot run. */
static const char *try_translator(const struct chooser *chooser)
{
    const char *const obstacle =
        translator_exists ? chooser->request->prepare_translator() : NO_TRANSLATOR;
    if (!obstacle)
        *chooser->choice = (struct counter_choice){.kind = COUNTER_TRANSLATED, .exact = true};
    return obstacle;
}

static bool choose_kind(const struct chooser *chooser, enum counter_kind kind)
{
    if (kind == COUNTER_TRANSLATED) {
        const char *const obstacle = try_translator(chooser);
        if (obstacle)
            text_format(chooser->message, "instructions:soft is not available: %s", obstacle);
        return !obstacle;
    }
    if (kind >= COUNTER_CPU_TIME) {
        *chooser->choice = (struct counter_choice){.kind = (uint8_t)kind};
        return true;
    }
    char buffer[COUNTER_REMARK_SIZE];
    struct text remark = text_in(buffer, sizeof buffer);
    struct assessment assessment;
    assess_instructions(kind, &chooser->settings, false, &assessment, &remark);
    return adopt(chooser, &assessment, counter_kind_name(kind), &remark);
}

/* Exact counters come first, and of those the faster. Of the reasons to pass over the hardware,
 * only SpecLockMap gets a warning, since the user can turn it off. */
static bool choose_automatically(const struct chooser *chooser)
{
    if (assess_rdpmc_is_trapped() && !try_translator(chooser))
        return true;
    char buffer[COUNTER_REMARK_SIZE];
    struct text remark = text_in(buffer, sizeof buffer);
    struct assessment assessment;
    assess_instructions(COUNTER_MINUS_INTERRUPTS, &chooser->settings, false, &assessment, &remark);
    if (assessment.available && assessment.choice.exact)
        return adopt(chooser, &assessment, counter_kind_name(COUNTER_MINUS_INTERRUPTS), &remark);

    const char *const obstacle = try_translator(chooser);
    if (!obstacle) {
        if (assessment.spec_lock_map == SPEC_LOCK_MAP_ON)
            text_format(chooser->message, "using the slower instructions:soft: %s", remark.data);
        return true;
    }

    remark = text_in(buffer, sizeof buffer);
    assess_instructions(COUNTER_INSTRUCTIONS, &chooser->settings, false, &assessment, &remark);
    if (assessment.available) {
        if (!assessment.choice.exact && remark.length == 0)
            text_format(&remark, "each interrupt adds one, and instructions:soft cannot run: %s",
                        obstacle);
        return adopt(chooser, &assessment, counter_kind_name(COUNTER_INSTRUCTIONS), &remark);
    }
    text_format(chooser->message,
                "no instruction counter works, so cpu-time is used and counts will vary. "
                "instructions:u: %s. instructions:soft: %s",
                remark.data, obstacle);
    return choose_kind(chooser, COUNTER_CPU_TIME);
}

static bool choose_event(const struct chooser *chooser, struct span name)
{
    char buffer[COUNTER_REMARK_SIZE];
    struct text remark = text_in(buffer, sizeof buffer);
    const struct event_context context = {.libpfm = chooser->request->libpfm};
    struct event_spec event;
    if (event_parse(&context, name, &event, &remark)) {
        struct assessment assessment;
        assess_event(&event, &chooser->settings, &assessment, &remark);
        return adopt(chooser, &assessment, event.name, &remark);
    }
    text_format(chooser->message, "DETSHIM_COUNTER: %s; besides events there are auto",
                remark.data);
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++)
        text_format(chooser->message, ", %s", counter_kind_name(kind));
    return false;
}

bool counter_choose(const struct counter_request *request, struct counter_choice *choice,
                    struct text *message)
{
    struct chooser chooser = {.request = request, .choice = choice, .message = message};
    if (!hardware_settings_parse(request->libpfm, &chooser.settings, message))
        return false;
    const struct span name = span_trim(span_of(request->name ? request->name : ""));
    if (name.length == 0 || span_equals_ignoring_case(name, "auto"))
        return choose_automatically(&chooser);
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++)
        if (span_equals_ignoring_case(name, counter_kind_name(kind)))
            return choose_kind(&chooser, kind);
    return choose_event(&chooser, name);
}

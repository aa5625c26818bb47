#include "shim/launch/needs.h"

#include "shim/base/message.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/defuse/cpu_model.h"

/* Defusals are checked afterwards, since `all` can do without them. */
bool needs_choose_counter(struct counter_request request, struct counter_choice *choice,
                          struct text *message)
{
    const char *const need =
        process.standalone ? "a static or musl program" : settings_translator_need();
    const char *const soft = counter_kind_name(COUNTER_TRANSLATED);
    if (span_equals_ignoring_case(span_of(request.name), "auto") &&
        (need || (settings.defuse & DEFUSALS_OF_TRANSLATOR && !request.prepare_translator())))
        request.name = soft;
    if (!need || span_equals_ignoring_case(span_of(request.name), soft))
        return counter_choose(&request, choice, message);
    text_format(message, "%s needs the counter %s, not %s; leave DETSHIM_COUNTER unset", need, soft,
                request.name);
    return false;
}

bool needs_forgo(uint64_t defusals, const char *reason, struct text *report)
{
    const bool optional = settings.defuse & SET_OF_ALL;
    if (!(defusals &= settings.defuse))
        return true;
    settings.defuse &= ~defusals;
    text_append(report, report->length ? "; " : "");
    text_append(report, optional ? "DETSHIM_DEFUSE=all leaves out " : "cannot defuse ");
    setting_describe_set(setting_of_entry("DETSHIM_DEFUSE="), defusals, report);
    text_format(report, ": %s", reason);
    return optional;
}

bool needs_check_defusals(const struct counter_choice *choice, struct text *report)
{
    char buffer[MESSAGE_SIZE / 2];
    struct text reason = text_in(buffer, sizeof buffer);
    if (choice->kind != COUNTER_TRANSLATED)
        return needs_forgo(
            DEFUSALS_OF_TRANSLATOR,
            translator_exists ? "that needs the counter instructions:soft" : NO_TRANSLATOR, report);
    return !(settings.defuse & DEFUSE_CPU) || cpu_model_fits_host(&reason) ||
           needs_forgo(DEFUSE_CPU, buffer, report);
}

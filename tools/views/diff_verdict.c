#include "tools/views/diff.h"

#include "tools/render/markdown.h"
#include "tools/render/shorten.h"
#include "tools/views/profile.h"

#include <inttypes.h>

enum { WIDEST_CULPRIT = 100 };

const char *diff_breach_text(const struct diff *diff, const struct breach *breach)
{
    struct catalog *const catalog = diff->sides[SIDE_BASE].runs[0]->catalog;
    return catalog_format(
        catalog, "%s grew by %s, above the limit of %s", gate_subject_text(diff, breach->change),
        diff_change_text(diff, breach->change) + strlen("+"), breach->limit->text);
}

/* "parse +412, which grew most at parse.c:120". */
static const char *culprit_text(const struct culprit *culprit)
{
    struct catalog *const catalog = culprit->code.function->module->catalog;
    char *const name = shorten_symbol(culprit->name, WIDEST_CULPRIT);
    const char *const text =
        catalog_format(catalog, "%s %s", name, number_change(culprit->base, culprit->new).text);
    free(name);
    return culprit->code.line == 0
               ? text
               : catalog_format(catalog, "%s, which grew most at %s:%" PRIu32, text,
                                path_last_part(culprit->code.file), culprit->code.line);
}

static void add_causes(const struct document *document, const struct breach *breach)
{
    for (size_t index = 0; index < breach->culprit_count; index++) {
        const char *const text = culprit_text(&breach->culprits[index]);
        if (document->format == OUTPUT_MARKDOWN)
            markdown_print_line(document->stream, text, "  - ");
        else
            document_remark(document, STYLE_BOLD,
                            document->format == OUTPUT_TEXT ? "      cause" : "cause", "%s", text);
    }
}

static void add_json_causes(json_t *object, const struct breach *breach)
{
    json_t *const items = json_add_array(object, "causes");
    for (size_t index = 0; index < breach->culprit_count; index++) {
        json_t *const item = json_append_object(items);
        json_set_line(item, &breach->culprits[index].code);
        json_set_count(item, "base", breach->culprits[index].base);
        json_set_count(item, "new", breach->culprits[index].new);
    }
}

static json_t *gate_object(const struct diff *diff, const struct gate *gate)
{
    static const char *const verdicts[] = {
        [VERDICT_PASSED] = "passed", [VERDICT_FAILED] = "failed", [VERDICT_REFUSED] = "refused"};
    json_t *const object = json_object();
    json_set_text(object, "verdict", verdicts[gate->verdict]);
    json_set_text(object, "refusal", gate->refusal);
    json_t *const items = json_add_array(object, "breaches");
    for (size_t index = 0; index < gate->breach_count; index++) {
        const struct breach *const breach = &gate->breaches[index];
        const struct function *const function = breach->change->code.function;
        const bool is_heap = breach->limit->subject == LIMIT_OF_HEAP;
        const bool is_region = breach->change != &diff->total && !function && !is_heap;
        json_t *const item = json_append_object(items);
        json_set_text(item, "region", is_region ? breach->change->name : NULL);
        if (is_heap)
            json_set_text(item, "heap", breach->change->name);
        if (function)
            json_set_text(item, "function", function->name);
        json_set_sides(item, breach->change);
        json_set_text(item, "limit", breach->limit->text);
        add_json_causes(item, breach);
    }
    return object;
}

static void add_outcome(const struct document *document, enum style style, const char *outcome,
                        const char *reason)
{
    char *const label = string_format("Gate %s", outcome);
    document_card(document, style, "Gate", outcome, "%s", reason);
    if (document->format == OUTPUT_MARKDOWN)
        markdown_print_line(document->stream, reason, "**%s:** ", label);
    if (document->format == OUTPUT_TEXT)
        document_remark(document, style, label, "%s", reason);
    free(label);
}

static void print_markdown_breaches(const struct document *document, const struct diff *diff,
                                    const struct gate *gate)
{
    fputs("**Gate failed:**\n\n", document->stream);
    for (size_t index = 0; index < MIN(gate->breach_count, document->top); index++) {
        markdown_print_line(document->stream, diff_breach_text(diff, &gate->breaches[index]), "- ");
        add_causes(document, &gate->breaches[index]);
    }
    if (gate->breach_count > document->top)
        fprintf(document->stream, "- and %s more\n",
                number_grouped(gate->breach_count - document->top).text);
}

static void add_breaches(const struct document *document, const struct diff *diff,
                         const struct gate *gate)
{
    const size_t most = document->format == OUTPUT_HTML ? MAX_WARNINGS : SIZE_MAX;
    document_card(document, STYLE_BAD, "Gate", "failed", "on %zu count%s", gate->breach_count,
                  plural(gate->breach_count));
    for (size_t index = 0; index < MIN(gate->breach_count, most); index++) {
        document_remark(document, STYLE_BAD, "Gate failed", "%s",
                        diff_breach_text(diff, &gate->breaches[index]));
        add_causes(document, &gate->breaches[index]);
    }
}

void diff_add_verdict(const struct document *document, const struct diff *diff,
                      const struct gate *gate)
{
    if (document->format == OUTPUT_JSON)
        json_object_set_new(document->data, "gate",
                            gate->limit_count ? gate_object(diff, gate) : json_null());
    if (gate->limit_count == 0)
        return;
    document_break(document);
    if (gate->verdict == VERDICT_PASSED)
        add_outcome(document, STYLE_GOOD, "passed", "nothing grew above its limit");
    else if (gate->verdict == VERDICT_REFUSED)
        add_outcome(document, STYLE_BAD, "cannot judge", gate->refusal);
    else if (document->format == OUTPUT_MARKDOWN)
        print_markdown_breaches(document, diff, gate);
    else
        add_breaches(document, diff, gate);
    if (gate->verdict == VERDICT_FAILED && diff->profile.kind == PROFILE_KIND_NONE &&
        gate->breaches[0].limit->subject != LIMIT_OF_HEAP && profile_advice())
        document_remark(document, STYLE_BOLD, "hint",
                        "to see the functions and lines that grew, %s on both sides",
                        profile_advice());
}

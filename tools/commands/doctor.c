/* detshim doctor: which counters work on this machine, and how to mend the rest. */
#include "shim/common/settings.h"
#include "shim/counter/choose.h"
#include "tools/cli/command.h"
#include "tools/doctor/machine.h"
#include "tools/doctor/translator.h"
#include "tools/perf/names/libpfm.h"
#include "tools/render/document.h"

#include <string.h>
#include <unistd.h>

struct diagnosis {
    struct assessment counters[COUNTER_NAMED_KINDS];
    char reasons[COUNTER_NAMED_KINDS][COUNTER_REMARK_SIZE];
    struct machine machine;
    enum counter_kind default_kind;
};

static struct diagnosis diagnosis;

static void assess_translator(struct assessment *assessment, struct text *reason)
{
    assessment->available = translator_self_test(&assessment->self_test, reason);
    assessment->self_tested = assessment->available;
    assessment->choice.exact = assessment->available && assessment->self_test.worst == 0 &&
                               assessment->self_test.flagged_loops == 0;
    if (assessment->available && !assessment->choice.exact)
        text_append(reason, "the self-test failed, which is a fault in detshim; please report it");
}

static void assess(enum counter_kind kind, const struct hardware_settings *hardware)
{
    struct assessment *const assessment = &diagnosis.counters[kind];
    struct text reason = text_in(diagnosis.reasons[kind], sizeof diagnosis.reasons[kind]);
    if (kind == COUNTER_TRANSLATED)
        assess_translator(assessment, &reason);
    else if (kind >= COUNTER_CPU_TIME)
        assessment->available = true;
    else
        assess_instructions(kind, hardware, true, assessment, &reason);
}

static const char *translator_obstacle(void)
{
    return diagnosis.counters[COUNTER_TRANSLATED].available ? NULL
                                                            : diagnosis.reasons[COUNTER_TRANSLATED];
}

/* Asks the library's own code, so that the answer cannot differ from the library's. */
static enum counter_kind automatic_kind(void)
{
    const struct counter_request request = {"auto", libpfm_find, translator_obstacle};
    struct counter_choice choice = {0};
    char warning[COUNTER_REMARK_SIZE];
    struct text message = text_in(warning, sizeof warning);
    counter_choose(&request, &choice, &message);
    return choice.kind;
}

static void diagnose(const struct hardware_settings *hardware)
{
    assess(COUNTER_TRANSLATED, hardware); /* first: its process should start with no counter open */
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++)
        if (kind != COUNTER_TRANSLATED)
            assess(kind, hardware);
    machine_examine(hardware, &diagnosis.counters[COUNTER_INSTRUCTIONS], &diagnosis.machine);
    diagnosis.default_kind = automatic_kind();
}

static void add_self_test(json_t *counter, const struct self_test *test)
{
    json_t *const object = json_add_object(counter, "self_test");
    json_set_count(object, "loops", test->loops);
    json_set_count(object, "short_loops", test->short_loops);
    json_set_count(object, "flagged_loops", test->flagged_loops);
    json_set_count(object, "expected", test->expected);
    json_object_set_new(object, "deviation", json_integer(test->deviation));
    json_object_set_new(object, "worst_deviation", json_integer(test->worst));
    json_set_count(object, "interrupts", test->interrupts);
}

static void add_deviation(struct table *table, int64_t deviation, bool tested)
{
    const uint64_t below = (uint64_t)MAX(-deviation, 0);
    table_add(table, tested ? number_change(below, (uint64_t)MAX(deviation, 0)).text : "");
}

static void add_counters(const struct document *document)
{
    static const struct column columns[] = {
        {"Counter", COLUMN_LABEL, "name"},
        {"State", COLUMN_LABEL, "available"},
        {.key = "reason"},
        {.key = "exact"},
        {"Self-test", COLUMN_NUMBER},
        {"Deviation", COLUMN_NUMBER},
        {"Worst loop", COLUMN_NUMBER},
        {"Subtracted", COLUMN_NUMBER},
    };
    struct table table = TABLE_IN(document, NULL, "counters", columns, 0);
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++) {
        const struct assessment *const assessment = &diagnosis.counters[kind];
        const struct self_test *const test = &assessment->self_test;
        const bool tested = assessment->self_tested;
        table_add(&table, counter_kind_name(kind));
        table_add_value(&table, json_boolean(assessment->available),
                        !assessment->available     ? "unavailable"
                        : assessment->choice.exact ? "available, exact"
                                                   : "available");
        table_style_last(&table, assessment->available ? STYLE_GOOD : STYLE_BAD);
        table_add(&table, diagnosis.reasons[kind]);
        table_add_pair(&table, CELL_FLAG, assessment->choice.exact, 0);
        table_add_unless_zero(&table, tested ? test->expected : 0);
        add_deviation(&table, test->deviation, tested);
        add_deviation(&table, test->worst, tested);
        table_add(&table, tested && counter_kind_subtracts(kind)
                              ? number_grouped(test->interrupts).text
                              : "");
        json_t *const details = table_row_details(&table);
        if (details && kind == COUNTER_MINUS_INTERRUPTS)
            json_set_flag(details, "subtracts_page_faults",
                          assessment->choice.page_faults == FAULTS_SUBTRACTED);
        if (details && tested)
            add_self_test(details, test);
    }
    table_finish(&table);
}

static void print_json(void)
{
    json_t *const document = json_document();
    json_set_text(document, "default_counter", counter_kind_name(diagnosis.default_kind));
    add_counters(&(struct document){OUTPUT_JSON, .data = document});
    json_t *const machine = json_add_object(document, "machine");
    json_t *const warnings = json_add_array(document, "warnings");
    for (size_t at = 0; at < diagnosis.machine.count; at++) {
        const struct finding *const finding = &diagnosis.machine.findings[at];
        json_set_text(machine, finding->key, finding->value);
        if (finding->advice)
            json_array_append_new(warnings, json_text(finding->advice));
    }
    json_print(document, stdout);
}

static void print_machine(void)
{
    for (size_t at = 0; at < diagnosis.machine.count; at++) {
        const struct finding *const finding = &diagnosis.machine.findings[at];
        char label[32];
        snprintf(label, sizeof label, "%-21s", finding->label);
        terminal_paragraph(stdout, STYLE_BOLD, label, "%s%s%s", finding->value,
                           finding->advice ? ": " : "", finding->advice ? finding->advice : "");
    }
}

/* A reason is given once, for all the counters that share it. */
static void print_reason(enum counter_kind first)
{
    char buffer[COUNTER_NAMED_KINDS * COUNTER_NAME_SIZE];
    struct text names = text_in(buffer, sizeof buffer);
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++) {
        if (strcmp(diagnosis.reasons[kind], diagnosis.reasons[first]) != 0)
            continue;
        if (kind < first)
            return;
        text_format(&names, "%s%s", kind == first ? "" : ", ", counter_kind_name(kind));
    }
    terminal_print(stdout, STYLE_WARNING, "\n%s\n", buffer);
    terminal_paragraph(stdout, STYLE_PLAIN, "  ", "%s", diagnosis.reasons[first]);
}

static void print_text(void)
{
    print_machine();
    add_counters(&(struct document){OUTPUT_TEXT, stdout});
    for (enum counter_kind kind = 0; kind < COUNTER_NAMED_KINDS; kind++)
        if (diagnosis.reasons[kind][0])
            print_reason(kind);
    putchar('\n');
    terminal_paragraph(stdout, STYLE_BOLD, "Default counter: ", "%s%s",
                       counter_kind_name(diagnosis.default_kind),
                       diagnosis.default_kind == COUNTER_TRANSLATED && assess_rdpmc_is_trapped()
                           ? ", since a virtual machine traps each read of a hardware counter"
                           : "");
}

static int32_t run_doctor(const struct arguments *arguments)
{
    if (arguments_has(arguments, LOOPS_OPTION)) {
        translator_run_loops();
        return STATUS_OK;
    }
    char buffer[COUNTER_REMARK_SIZE];
    struct text problem = text_in(buffer, sizeof buffer);
    struct hardware_settings hardware;
    settings_read(environ, xstrndup, &problem); /* only the two of the counters matter here */
    problem = text_in(buffer, sizeof buffer);
    if (!hardware_settings_parse(libpfm_find, &hardware, &problem))
        usage_error(arguments, "%s", buffer);
    diagnose(&hardware);
    if (arguments_has(arguments, "json"))
        print_json();
    else
        print_text();
    machine_free(&diagnosis.machine);
    return STATUS_OK;
}

static const struct command doctor = {
    .name = "doctor",
    .position = 100,
    .operands = "",
    .summary = "Say which counters work here, and how to enable the others",
    .description =
        "It describes the machine, and tests each instruction counter on loops of known length.\n"
        "A missing counter does not change the exit status. Include the output in bug reports.\n",
    .examples = "detshim doctor\n"
                "DETSHIM_IRQ_EVENT=r01cb detshim doctor\n",
    .options =
        (const struct command_option[]){
            JSON_OPTION,
            {LOOPS_OPTION, 0, NULL, "only run the loops, as regions for `detshim run` to record"},
            {0},
        },
    .run = run_doctor,
};
REGISTER_COMMAND(doctor)

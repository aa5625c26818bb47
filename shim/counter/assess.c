#include "shim/counter/assess.h"

#include "include/detshim_trace.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"

#include <errno.h>
#include <string.h>

enum { ZEN_INTERRUPTS_AND_EXCEPTIONS = 0x0420, ARM_INSTRUCTIONS = 0x08 };

static const bool interrupts_overcount = CPU_IS_X86;

static bool parse_serializer(struct span value, enum serializer *serializer, struct text *message)
{
    for (*serializer = 0; *serializer < SERIALIZER_COUNT; ++*serializer)
        if (span_equals_ignoring_case(value, serializer_name(*serializer)))
            return true;
    text_format(message, SERIALIZER_VARIABLE ": unknown instruction '%.*s'; use ",
                (int)value.length, value.data);
    for (enum serializer known = 0; known < SERIALIZER_COUNT; known++)
        text_format(message, "%s%s", known == 0 ? "" : ", ", serializer_name(known));
    return false;
}

/* Any spelling of a raw event, or its config alone, such as 0x01cb. */
static bool parse_interrupt_event(const char *value, event_finder *libpfm, uint32_t *config,
                                  struct text *message)
{
    char spelling[EVENT_NAME_SIZE];
    struct text text = text_in(spelling, sizeof spelling);
    text_format(&text, "%s%s", value[0] == '0' && (value[1] | ' ') == 'x' ? "r" : "", value);
    struct text ignored = text_in((char[1]){0}, 1);
    struct event_spec event;
    if (event_parse(&(struct event_context){.libpfm = libpfm}, span_of(spelling), &event,
                    &ignored) &&
        !ignored.overflowed && event.flags & EVENT_ON_CORE && !perf_is_generic(event.type) &&
        !(event.flags & PERF_EXCLUDE_USER) && event.config[0] - 1 < UINT32_MAX &&
        !event.config[1]) {
        *config = (uint32_t)event.config[0];
        return true;
    }
    text_format(message, INTERRUPT_EVENT_VARIABLE ": '%s' is not a raw event; write it like r01cb",
                value);
    return false;
}

bool hardware_settings_parse(event_finder *libpfm, struct hardware_settings *parsed,
                             struct text *message)
{
    *parsed = (struct hardware_settings){.serializer = SERIALIZER_DEFAULT};
    return (!*settings.serialize ||
            parse_serializer(span_of(settings.serialize), &parsed->serializer, message)) &&
           (!*settings.irq_event ||
            parse_interrupt_event(settings.irq_event, libpfm, &parsed->interrupt_config, message));
}

struct interrupt_event assess_interrupt_event(const struct cpu_identity *cpu,
                                              const struct core_type *core,
                                              const struct hardware_settings *options)
{
    struct interrupt_event event = *cpu_interrupt_event(cpu);
    const bool efficiency_core = core->mixed && strcmp(core->device.name, "cpu_core") != 0;
    if (efficiency_core && event.evidence > EVIDENCE_GUESSED)
        event.evidence = EVIDENCE_GUESSED;
    if (options->interrupt_config != 0 && options->interrupt_config != event.config) {
        event.config = options->interrupt_config;
        event.evidence = EVIDENCE_GUESSED;
    }
    return event;
}

static bool can_serialize(const struct cpu_identity *cpu, enum serializer serializer,
                          struct text *remark)
{
    if (cpu->has_serialize || strcmp(serializer_name(serializer), "serialize") != 0)
        return true;
    text_append(remark, "this CPU has no `serialize` instruction; unset " SERIALIZER_VARIABLE);
    return false;
}

static bool choose_subtracted_event(const struct interrupt_event *event,
                                    struct counter_choice *choice, struct text *remark)
{
    if (!interrupts_overcount) {
        text_append(remark, "it exists on x86-64 alone; use instructions:u");
        return false;
    }
    if (choice->kind == COUNTER_MINUS_EXCEPTIONS) {
        choice->interrupt_config = ZEN_INTERRUPTS_AND_EXCEPTIONS;
        if (!event->zen)
            text_append(remark, "r0420 exists on AMD Zen alone; use instructions-minus-irqs:u");
        return event->zen;
    }
    choice->interrupt_config = event->config;
    if (event->evidence == EVIDENCE_NO_EVENT)
        text_format(remark,
                    "no event is known to count interrupts on this CPU (%s); name one "
                    "in " INTERRUPT_EVENT_VARIABLE ", or use instructions:soft",
                    event->core);
    return event->evidence != EVIDENCE_NO_EVENT;
}

static void explain_inexact(const struct assessment *assessment, bool subtracts,
                            struct text *remark)
{
    const struct self_test *const test = &assessment->self_test;
    if (test->flagged_loops != 0)
        perf_explain(-EBUSY, remark);
    else if (subtracts && test->interrupts == 0)
        text_format(remark,
                    "the self-test saw no interrupt on event r%04x; name the right one "
                    "in " INTERRUPT_EVENT_VARIABLE ", or use instructions:soft",
                    assessment->choice.interrupt_config);
    else
        text_format(remark,
                    "the self-test was off by %ld in %lu instructions, and by %ld in one loop%s",
                    test->deviation, test->expected, test->worst,
                    interrupts_overcount ? "; instructions:soft is exact" : "");
}

/* Sets `available` and `exact`. */
static void run_self_test(struct assessment *assessment, enum self_test_length length,
                          struct text *remark)
{
    const bool subtracts = counter_kind_subtracts(assessment->choice.kind);
    const struct self_test *const test = &assessment->self_test;
    int32_t error = self_test_run(&assessment->choice, length, &assessment->self_test);
    if (error == -ENOTTY && !subtracts) {
        assessment->choice.by_descriptor = true;
        error = self_test_run(&assessment->choice, length, &assessment->self_test);
    }
    if (error != 0 || test->flagged_loops == test->loops) {
        hardware_explain(error != 0 ? error : -EBUSY, remark);
        return;
    }
    assessment->self_tested = length != SELF_TEST_GLANCE;
    if (!self_test_counts(test)) {
        text_append(remark, "the counter opens but does not follow a loop of known length; in a "
                            "virtual machine, check the host's PMU virtualisation");
        return;
    }
    assessment->available = true;
    if (!subtracts && interrupts_overcount)
        return;
    assessment->choice.exact = self_test_is_exact(test, subtracts);
    if (!assessment->choice.exact)
        explain_inexact(assessment, subtracts, remark);
    /* Only now, since page faults would have passed for the interrupts that the test must see. */
    if (assessment->choice.kind == COUNTER_MINUS_INTERRUPTS)
        assessment->choice.page_faults = self_test_page_faults(assessment->choice) & 3;
}

static void check_spec_lock_map(struct assessment *assessment, struct text *remark)
{
    assessment->spec_lock_map = self_test_spec_lock_map();
    if (assessment->spec_lock_map != SPEC_LOCK_MAP_ON)
        return;
    assessment->choice.exact = false;
    text_format(remark,
                "%sSpecLockMap is on, so this Zen CPU overcounts after locked instructions; "
                "`detshim doctor` says how to turn it off",
                remark->length != 0 ? "; also, " : "");
}

/* Chooses a type of core for the event and moves there. */
static void move_to_cores(struct assessment *assessment, struct cpu_set *affinity)
{
    struct perf_code *const code = &assessment->choice.code;
    cores_choose(cores_raw_type(code), &assessment->core);
    assessment->choice.mixed_cores = assessment->core.mixed;
    cores_direct(&assessment->core, code);
    if (assessment->core.mixed && cpu_set_of_thread(0, affinity))
        cpu_set_apply(0, &assessment->core.cpus);
}

static void restore_affinity(const struct assessment *assessment, const struct cpu_set *affinity)
{
    if (assessment->core.mixed)
        cpu_set_apply(0, affinity);
}

static struct perf_code instructions_code(void)
{
    /* Older kernels cannot point a generic event at one type of core. */
    struct core_type core = {0};
    if (!CPU_IS_X86)
        cores_choose(PERF_TYPE_RAW, &core);
    if (core.mixed)
        return (struct perf_code){
            .type = core.device.type, .config = ARM_INSTRUCTIONS, .exclusions = PERF_OWN_CODE};
    return (struct perf_code){
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .exclusions = PERF_OWN_CODE,
    };
}

bool assess_rdpmc_is_trapped(void)
{
    const struct perf_code code = instructions_code();
    struct cpu_identity cpu = {0};
    if (perf_try(&code) == 0)
        cpu_identify(&cpu);
    return cpu.in_guest;
}

void assess_instructions(enum counter_kind kind, const struct hardware_settings *options,
                         bool thorough, struct assessment *assessment, struct text *remark)
{
    *assessment = (struct assessment){
        .choice = {.kind = (uint8_t)kind,
                   .serializer = (uint8_t)options->serializer,
                   .code = instructions_code()},
    };
    /* First, since on most machines this one system call settles it. */
    const int32_t error = perf_try(&assessment->choice.code);
    if (error != 0) {
        perf_explain(error, remark);
        return;
    }
    struct cpu_identity cpu;
    cpu_identify(&cpu);
    if (!can_serialize(&cpu, options->serializer, remark))
        return;

    struct cpu_set affinity;
    move_to_cores(assessment, &affinity);
    const struct interrupt_event event = assess_interrupt_event(&cpu, &assessment->core, options);
    const bool claims_nothing = kind == COUNTER_INSTRUCTIONS && interrupts_overcount;
    if (kind == COUNTER_INSTRUCTIONS ||
        choose_subtracted_event(&event, &assessment->choice, remark))
        run_self_test(assessment,
                      thorough         ? SELF_TEST_THOROUGH
                      : claims_nothing ? SELF_TEST_GLANCE
                                       : SELF_TEST_BRIEF,
                      remark);
    if (assessment->available && event.zen)
        check_spec_lock_map(assessment, remark);
    restore_affinity(assessment, &affinity);
}

/* Runs are compared by this name, so one that must be cut ends in a digest of what it counts. */
static void name_choice(struct counter_choice *choice, const struct event_spec *event,
                        bool fell_back)
{
    enum { DIGEST_SIZE = sizeof "~12345678" };
    struct text name = text_in(choice->event_name, sizeof choice->event_name);
    text_format(&name, "%s%s", event->name, fell_back ? ":u" : "");
    if (!name.overflowed)
        return;
    struct perf_code as_written = choice->code;
    as_written.exclusions &= event->flags | ~(uint32_t)PERF_EXCLUDE_GUEST;
    name = text_in(choice->event_name, sizeof choice->event_name);
    text_format(&name, "%.*s~%08x", COUNTER_EVENT_NAME_SIZE - DIGEST_SIZE, event->name,
                trace_checksum(&as_written, sizeof as_written));
}

void assess_event(const struct event_spec *event, const struct hardware_settings *options,
                  struct assessment *assessment, struct text *remark)
{
    *assessment = (struct assessment){
        .choice = {.kind = COUNTER_EVENT_BY_DESCRIPTOR, .serializer = (uint8_t)options->serializer},
    };
    const enum event_trial trial =
        event_try(*event, &assessment->core, &assessment->choice.code, remark);
    name_choice(&assessment->choice, event, trial == EVENT_OPENS_IN_USER_MODE);
    assessment->available = trial != EVENT_REFUSED;
    if (!assessment->available || !(event->flags & EVENT_ON_CORE))
        return;
    struct cpu_identity cpu;
    cpu_identify(&cpu);
    assessment->available = can_serialize(&cpu, options->serializer, remark);
    if (!assessment->available)
        return;

    struct cpu_set affinity;
    move_to_cores(assessment, &affinity);
    assessment->choice.kind = COUNTER_EVENT_BY_REGISTER;
    if (self_test_open_only(&assessment->choice) != 0)
        assessment->choice.kind = COUNTER_EVENT_BY_DESCRIPTOR;
    restore_affinity(assessment, &affinity);
}

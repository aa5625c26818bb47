#include "shim/launch/image.h"

#include "shim/common/executable.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/core/process.h"
#include "shim/defuse/variables.h"
#include "shim/launch/environment.h"
#include "shim/launch/folder.h"
#include "shim/launch/needs.h"
#include "shim/launch/restart.h"
#include "shim/launch/translations.h"
#include "shim/record/events/marker_events.h"
#include "shim/stack/rules.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"
#include "shim/trace/warning.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>

struct image image SPARSE;

static void forget_inheritance(void)
{
    trace_run.id = 0;
    trace_run.folder = "";
    inheritance_for_child(&image.inheritance, identity_of_child(0, 1, TRACE_ORIGIN_FIRST));
}

/* An image that names a folder of its own starts a new run there. Returns whether the image has
 * just executed itself again. */
static bool find_inheritance(void)
{
    struct inheritance *const inheritance = &image.inheritance;
    char named[PATH_MAX];
    struct text folder = text_in(named, sizeof named);
    if (*settings.folder)
        folder_make_absolute(&folder, settings.folder);
    if (folder.overflowed)
        message_refuse("DETSHIM_DIR is too long for a path; name a shorter one");
    const bool found = inheritance_read(image.environment, inheritance);
    const bool restarted = found && inheritance->restarted_id == SYSTEM_CALL(SYS_getpid);
    if (restarted)
        SYSTEM_CALL(SYS_prctl, PR_SET_NAME, inheritance->name);
    if (restarted ||
        (found && inheritance->run_id && (!folder.length || !strcmp(named, inheritance->folder))))
        return restarted;
    forget_inheritance();
    memcpy(inheritance->folder, named, folder.length);
    const char *const series = environment_find(image.environment, SERIES_COUNTER_VARIABLE);
    struct text name = text_in(inheritance->choice.event_name, COUNTER_EVENT_NAME_SIZE);
    text_append(&name, series ? series : "");
    return false;
}

static uint64_t new_run_id(void)
{
    uint64_t id = 0;
    SYSTEM_CALL(SYS_getrandom, &id, sizeof id, GRND_NONBLOCK);
    return (id ^ scramble((uint64_t)(system_clock(CLOCK_REALTIME) + SYSTEM_CALL(SYS_getpid)))) | 1;
}

void image_announce(void)
{
    const char *const whose = span_equals_ignoring_case(span_of(settings.random_from), "all")
                                  ? "randomness"
                                  : "the chosen modules' randomness";
    const bool predictable = settings.defuse & DEFUSE_RANDOM;
    if (image.first && !settings.quiet)
        message_print("counting %s into %s%s%s%s", process.counter->name,
                      *trace_run.folder ? trace_run.folder : "no folder", predictable ? "; " : "",
                      predictable ? whose : "",
                      predictable ? " is predictable, keys included" : "");
}

static struct text folder_of_run(void)
{
    char *const folder = image.inheritance.folder;
    return (struct text){folder, PATH_MAX, strlen(folder), false};
}

/* The benchmarks of a suite are each a first process of one run. The key decides the randomness and
 * the turns, so it follows from the name and not from which other benchmarks there are. */
static void join_suite(const struct benchmark_plan *plan)
{
    image.inheritance.run_id = plan->run_id;
    image.inheritance.identity.ordinal = (uint32_t)plan->ordinal;
    for (const char *letter = plan->name; *letter; letter++)
        image.inheritance.identity.key =
            scramble(image.inheritance.identity.key + (uint8_t)*letter);
}

/* Chooses the counter and makes the folder, for this image and all that follow. */
static void begin_run(const char *(*prepare_translator)(void))
{
    struct inheritance *const inheritance = &image.inheritance;
    /* Until a choice is made, its name carries that of the series across the restart. */
    const struct counter_choice series = inheritance->choice;
    const bool repeats =
        *series.event_name && span_equals_ignoring_case(span_of(settings.counter), "auto");
    const struct counter_request request = {repeats ? series.event_name : settings.counter,
                                            event_lookup, prepare_translator};
    struct text message = text_in(image.counter_warning, sizeof image.counter_warning);
    if (!needs_choose_counter(request, &inheritance->choice, &message))
        message_refuse(message.data);
    struct text report = text_in(image.defusal_warning, sizeof image.defusal_warning);
    if (!needs_check_defusals(&inheritance->choice, &report))
        message_refuse(report.data);
    inheritance->run_id = new_run_id();
    if (settings.benchmark_plan.run_id)
        join_suite(&settings.benchmark_plan);
    struct text folder = folder_of_run();
    const int64_t result = folder_create(&folder, image.program);
    if (result < 0) {
        message_print("warning: the program runs unrecorded: cannot write in %s: %s; name another "
                      "folder in DETSHIM_DIR",
                      folder.data, system_error_text(result));
        folder.data[0] = '\0';
    }
}

void image_give_warnings(void)
{
    const bool first = image.first;
    if (*image.settings_problem)
        trace_warn("%s; the default is used", image.settings_problem);
    if (*image.counter_warning)
        trace_warn("%s", image.counter_warning);
    if (*image.defusal_warning)
        trace_warn("%s", image.defusal_warning);
    marker_events_give_warning();
    for (char *const *entry = image.environment; first && *entry; entry++)
        if (string_after(*entry, SETTING_PREFIX) && strchr(*entry, '=') &&
            !setting_of_entry(*entry) && !string_after(*entry, INHERITANCE_VARIABLE "=") &&
            !string_after(*entry, LAUNCH_VARIABLE "=") &&
            !string_after(*entry, SERIES_COUNTER_VARIABLE "="))
            trace_warn("%.*s is not a setting, and is ignored; `detshim run --help` lists them",
                       (int)(strchr(*entry, '=') - *entry), *entry);
    const char *problem = rules_start();
    if (first && !problem)
        problem = rules_prepare();
    if (problem && first)
        trace_warn("stacks have only one frame: %s", problem);
}

static struct text defusal_report(void)
{
    return (struct text){image.defusal_warning, MESSAGE_SIZE, strlen(image.defusal_warning), false};
}

void image_forgo(uint64_t defusals, const char *reason)
{
    struct text report = defusal_report();
    if (!needs_forgo(defusals, reason, &report) && image.first)
        message_refuse(report.data);
}

void image_warn_of_defusal(const char *warning)
{
    struct text report = defusal_report();
    text_format(&report, "%s%s", report.length ? "; " : "", warning);
}

static bool read_settings(void)
{
    struct text problem = text_in(image.settings_problem, sizeof image.settings_problem);
    environment_start(image.environment, image.shim_path);
    return settings_read(image.environment, memory_keep_string, &problem);
}

static void choose_events(void)
{
    inheritance_take_events(&image.inheritance);
    event_lookup_start(image.environment);
    marker_events_choose(event_lookup, image.first);
}

/* The run's first image has already said what is missing. */
static void check_inherited_defusals(void)
{
    char unused[MESSAGE_SIZE];
    struct text report = text_in(unused, sizeof unused);
    needs_check_defusals(&image.inheritance.choice, &report);
}

/* A link needs the run's folder now. If that cannot be made, begin_run will say so. */
static void link_translations(void)
{
    struct text folder = folder_of_run();
    if (*settings.translations && folder_create(&folder, image.program) < 0 && !*settings.folder)
        folder.data[0] = '\0';
    translations_link(folder.data);
}

void image_join_run(const char *(*prepare_translator)(void))
{
    const bool valid = read_settings();
    const bool restarted = find_inheritance();
    image.first = !image.inheritance.run_id;
    if (image.first && !valid)
        message_refuse(image.settings_problem);
    if (image.first && !restarted)
        link_translations();
    if (image.first && !restarted && settings.defuse & DEFUSE_ENVIRONMENT)
        variables_keep_chosen(image.environment);
    if (!restarted && (image.first || (settings.defuse & DEFUSE_ASLR && aslr_is_on())))
        restart_image(image.arguments, image.environment, &image.inheritance);
    choose_events();
    if (image.first)
        begin_run(prepare_translator);
    else
        check_inherited_defusals();
}

void image_take_over(const struct image *earlier)
{
    image = *earlier;
    read_settings();
    choose_events();
    check_inherited_defusals();
}

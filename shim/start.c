/* The shim's constructor. The library is marked to be initialised first, so this runs before the
 * program's preinit functions and before every other constructor, libc's included. */
#include "shim/backend/native/native.h"
#include "shim/backend/soft/soft.h"
#include "shim/base/auxiliary.h"
#include "shim/common/settings.h"
#include "shim/core/facts.h"
#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/counter/choose.h"
#include "shim/defuse/clock.h"
#include "shim/defuse/clock_waits.h"
#include "shim/defuse/entropy.h"
#include "shim/defuse/file_times.h"
#include "shim/defuse/jemalloc.h"
#include "shim/defuse/maps.h"
#include "shim/defuse/pid.h"
#include "shim/defuse/random.h"
#include "shim/hook/hooks.h"
#include "shim/launch/environment.h"
#include "shim/launch/event_lookup.h"
#include "shim/launch/folder.h"
#include "shim/launch/restart.h"
#include "shim/launch/sanitizers.h"
#include "shim/record/events/marker_events.h"
#include "shim/record/heap/calls.h"
#include "shim/record/heap/order.h"
#include "shim/record/heap/own_allocator.h"
#include "shim/record/inputs/inputs.h"
#include "shim/record/inputs/watch.h"
#include "shim/record/profile/profile.h"
#include "shim/record/regions/marked_calls.h"
#include "shim/record/regions/marking.h"
#include "shim/sandbox/seccomp.h"
#include "shim/sandbox/user_dispatch.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"
#include "shim/trace/warning.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* In the order in which they are told. */
const struct lifecycle *const lifecycles[] = {
    &marker_events_lifecycle, &heap_lifecycle,        &heap_order_lifecycle,
    &marked_calls_lifecycle,  &inputs_lifecycle,      &random_lifecycle,
    &profile_lifecycle,       &clock_lifecycle,       &pid_lifecycle,
    &user_dispatch_lifecycle, &inheritance_lifecycle, NULL,
};

/* What the image starts with, and what must wait to be said until its file exists. */
static struct {
    char **arguments;
    char **environment;
    const char *program;
    struct inheritance inheritance;
    bool restarted;
    char settings_problem[MESSAGE_SIZE];
    char counter_warning[MESSAGE_SIZE];
} image;

static void forget_inheritance(void)
{
    trace_run.id = 0;
    trace_run.folder = "";
    inheritance_for_child(&image.inheritance, identity_of_child(0, 1, TRACE_ORIGIN_FIRST));
}

/* An image that names a folder of its own starts a new run there. */
static void find_inheritance(void)
{
    struct inheritance *const inheritance = &image.inheritance;
    char named[PATH_MAX];
    struct text folder = text_in(named, sizeof named);
    if (*settings.folder)
        folder_make_absolute(&folder, settings.folder);
    if (folder.overflowed)
        message_refuse("DETSHIM_DIR is too long for a path; name a shorter one");
    const bool found = inheritance_read(image.environment, inheritance);
    image.restarted = found && inheritance->restarted_id == SYSTEM_CALL(SYS_getpid);
    if (image.restarted)
        SYSTEM_CALL(SYS_prctl, PR_SET_NAME, inheritance->name);
    if (image.restarted ||
        (found && inheritance->run_id && (!folder.length || !strcmp(named, inheritance->folder))))
        return;
    forget_inheritance();
    memcpy(inheritance->folder, named, folder.length);
}

static uint64_t new_run_id(void)
{
    uint64_t id = 0;
    SYSTEM_CALL(SYS_getrandom, &id, sizeof id, GRND_NONBLOCK);
    return (id ^ scramble((uint64_t)(system_clock(CLOCK_REALTIME) + SYSTEM_CALL(SYS_getpid)))) | 1;
}

static void announce_run(void)
{
    const char *const whose = span_equals_ignoring_case(span_of(settings.random_from), "all")
                                  ? "randomness"
                                  : "the chosen modules' randomness";
    const bool predictable = settings.defuse & DEFUSE_RANDOM;
    if (!settings.quiet)
        message_print("counting %s into %s%s%s%s", process.counter->name,
                      *trace_run.folder ? trace_run.folder : "no folder", predictable ? "; " : "",
                      predictable ? whose : "",
                      predictable ? " is predictable, keys included" : "");
}

/* `auto` means the translator if a setting needs it. */
static const char *name_of_counter(void)
{
    const char *const need = settings_translator_need();
    const char *const soft = counter_kind_name(COUNTER_TRANSLATED);
    const struct span name = span_trim(span_of(settings.counter));
    if (!need)
        return settings.counter;
    if (name.length && !span_equals_ignoring_case(name, "auto") &&
        !span_equals_ignoring_case(name, soft)) {
        char buffer[MESSAGE_SIZE];
        struct text message = text_in(buffer, sizeof buffer);
        text_format(&message, "%s needs the counter %s, not %s; leave DETSHIM_COUNTER unset", need,
                    soft, settings.counter);
        message_refuse(buffer);
    }
    return soft;
}

/* Chooses the counter and makes the folder, for this image and all that follow. */
static void begin_run(void)
{
    struct inheritance *const inheritance = &image.inheritance;
    const struct counter_request request = {name_of_counter(), event_lookup, soft_prepare};
    struct text message = text_in(image.counter_warning, sizeof image.counter_warning);
    if (!counter_choose(&request, &inheritance->choice, &message))
        message_refuse(message.data);
    inheritance->run_id = new_run_id();
    struct text folder = {inheritance->folder, PATH_MAX, strlen(inheritance->folder), false};
    const int64_t result = folder_create(&folder, image.program);
    if (result < 0) {
        message_print("warning: the program runs unrecorded: cannot write in %s: %s; name another "
                      "folder in DETSHIM_DIR",
                      folder.data, system_error_text(result));
        folder.data[0] = '\0';
    }
}

static void give_warnings(bool first)
{
    if (*image.settings_problem)
        trace_warn("%s; the default is used", image.settings_problem);
    if (*image.counter_warning)
        trace_warn("%s", image.counter_warning);
    marker_events_give_warning();
    for (char *const *entry = image.environment; first && *entry; entry++)
        if (string_after(*entry, SETTING_PREFIX) && strchr(*entry, '=') &&
            !setting_of_entry(*entry) && !string_after(*entry, INHERITANCE_VARIABLE "="))
            trace_warn("%.*s is not a setting, and is ignored; `detshim run --help` lists them",
                       (int)(strchr(*entry, '=') - *entry), *entry);
    const char *const problem = rules_start();
    if (problem && first)
        trace_warn("stacks have only one frame: %s", problem);
}

static const char *describe_aslr(void)
{
    return !aslr_is_on() ? "off" : settings.defuse & DEFUSE_ASLR ? "forbidden" : "on";
}

/* Everything up to the point where the program's thread is handed back. */
static struct thread *prepare(void)
{
    struct text problem = text_in(image.settings_problem, sizeof image.settings_problem);
    const bool valid = settings_read(image.environment, memory_keep_string, &problem);
    find_inheritance();
    const bool first = !image.inheritance.run_id;
    if (first && !valid)
        message_refuse(problem.data);
    if (!image.restarted && (first || (settings.defuse & DEFUSE_ASLR && aslr_is_on())))
        restart_image(image.arguments, image.environment, &image.inheritance);
    inheritance_take_events(&image.inheritance);
    event_lookup_start(image.environment);
    marker_events_choose(event_lookup, first);
    if (first)
        begin_run();
    trace_run.id = image.inheritance.run_id;
    trace_run.folder = image.inheritance.folder;
    process.choice = image.inheritance.choice;
    process.counter = counter_activate(&process.choice);
    process.backend = process.counter->translated ? &soft_backend : &native_backend;
    if (first)
        announce_run();

    modules_start();
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        hook_resolve(*hook);
    facts_gather(image.program, image.arguments, image.environment, describe_aslr());
    inheritance_start(image.environment);
    struct thread *const thread = recording_start(image.inheritance.identity);
    give_warnings(first);
    return thread;
}

/* By dlopen, when executing the program again would repeat what it has done. libc sets `environ` in
 * its constructor, which also comes first if another library asks to be initialised first. */
static bool is_loaded_late(char *const *environment)
{
    const char *const preload = environ ? environment_find(environment, "LD_PRELOAD") : NULL;
    return environ && !(preload && span_glob_matches(span_of("*libdetshim*"), preload));
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count;
    if (is_loaded_late(environment)) {
        messages_start();
        message_print("warning: nothing is recorded: the shim was loaded too late; name it in "
                      "LD_PRELOAD");
        return;
    }
    auxiliary_start(environment);
    memory_start(auxiliary_value(AT_PAGESZ), sanitizers_memory_start());
    messages_start();
    environment_start(environment);
    image.arguments = arguments;
    image.environment = environment;
    image.program = (const char *)auxiliary_value(AT_EXECFN);
    struct thread *const thread = prepare();
    if (!thread)
        return;
    random_start(thread->identity.key);
    seccomp_start();
    user_dispatch_start();
    sanitizers_start();
    jemalloc_start(environment);
    own_allocator_start();
    maps_start();
    entropy_start();
    clock_start(image.inheritance.elapsed);
    clock_waits_start();
    pid_start();
    file_times_start();
    inputs_watch();
    process.backend->attach(thread);
    marking_start();
    process.backend->run(thread);
}

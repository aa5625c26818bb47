/* The shim's constructor. The library is marked to be initialised first, so this runs before the
 * program's preinit functions and before every other constructor, libc's included. */
#include "shim/base/auxiliary.h"
#include "shim/common/settings.h"
#include "shim/counter/choose.h"
#include "shim/defuse/clock.h"
#include "shim/defuse/requests.h"
#include "shim/divert/divert.h"
#include "shim/functions/marking.h"
#include "shim/gate.h"
#include "shim/handlers.h"
#include "shim/hooks.h"
#include "shim/identity.h"
#include "shim/launch/environment.h"
#include "shim/launch/event_lookup.h"
#include "shim/launch/folder.h"
#include "shim/launch/restart.h"
#include "shim/marker_events.h"
#include "shim/messages.h"
#include "shim/own_allocator.h"
#include "shim/process.h"
#include "shim/random.h"
#include "shim/sanitizers.h"
#include "shim/thread_life.h"
#include "shim/trace/facts.h"
#include "shim/translated.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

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
    process.run_id = 0;
    process.folder = "";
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
                      *process.folder ? process.folder : "no folder", predictable ? "; " : "",
                      predictable ? whose : "",
                      predictable ? " is predictable, keys included" : "");
}

/* Chooses the counter and makes the folder, for this image and all that follow. */
static void begin_run(void)
{
    struct inheritance *const inheritance = &image.inheritance;
    const struct counter_request request = {settings.counter, event_lookup, translated_prepare};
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
        message_warn("%s; the default is used", image.settings_problem);
    if (*image.counter_warning)
        message_warn("%s", image.counter_warning);
    marker_events_give_warning();
    for (char *const *entry = image.environment; first && *entry; entry++)
        if (string_after(*entry, SETTING_PREFIX) && strchr(*entry, '=') &&
            !setting_of_entry(*entry) && !string_after(*entry, INHERITANCE_VARIABLE "="))
            message_warn("%.*s is not a setting, and is ignored; `detshim run --help` lists them",
                         (int)(strchr(*entry, '=') - *entry), *entry);
    const int32_t result = rules_start();
    if (result < 0 && first)
        message_warn("stacks have only one frame: libunwind cannot be loaded: %s; install it",
                     system_error_text(result));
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
    event_lookup_start(image.environment);
    marker_events_choose(event_lookup, first);
    if (first)
        begin_run();
    process.run_id = image.inheritance.run_id;
    process.folder = image.inheritance.folder;
    process.choice = image.inheritance.choice;
    process.counter = counter_activate(&process.choice);
    if (first)
        announce_run();

    modules_start();
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        hook_resolve(*hook);
    facts_gather(image.program, image.arguments, image.environment, describe_aslr());
    inheritance_start(image.environment);
    struct thread *const thread = process_start(image.inheritance.identity, image.inheritance.ids);
    give_warnings(first);
    return thread;
}

static void start_untranslated(struct thread *thread)
{
    signal_actions.entry = (uintptr_t)delivery_stub;
    current_thread = thread;
    process.counter->resume(&thread->counter);
    if (process.counter->needs_calibration)
        gate_calibrate(thread);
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
    thread_life_start(thread);
    sanitizers_start();
    own_allocator_start();
    divert_listed_hooks();
    requests_start();
    clock_start(image.inheritance.elapsed);
    pid_start();
    marking_start();
    if (!thread->translated || !translated_start(thread))
        start_untranslated(thread);
}

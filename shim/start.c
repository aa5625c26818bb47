/* The shim's constructor. The library is marked to be initialised first, so this runs before the
 * program's preinit functions and before every other constructor, libc's included. */
#include "shim/backend/native/native.h"

#include "shim/backend/soft/soft.h"
#include "shim/base/auxiliary.h"
#include "shim/common/executable.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/core/facts.h"
#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/counter/activate.h"
#include "shim/defuse/addresses.h"
#include "shim/defuse/clock.h"
#include "shim/defuse/clock_waits.h"
#include "shim/defuse/cpu_count.h"
#include "shim/defuse/entropy.h"
#include "shim/defuse/file_numbers.h"
#include "shim/defuse/file_times.h"
#include "shim/defuse/jemalloc.h"
#include "shim/defuse/maps.h"
#include "shim/defuse/memory_use.h"
#include "shim/defuse/pid.h"
#include "shim/defuse/random.h"
#include "shim/divert/code_space.h"
#include "shim/hook/hooks.h"
#include "shim/launch/entry.h"
#include "shim/launch/environment.h"
#include "shim/launch/image.h"
#include "shim/launch/launcher.h"
#include "shim/launch/own_executable.h"
#include "shim/launch/perf_map.h"
#include "shim/launch/restart.h"
#include "shim/launch/sanitizers.h"
#include "shim/launch/standalone.h"
#include "shim/launch/translations.h"
#include "shim/record/events/marker_events.h"
#include "shim/record/heap/calls.h"
#include "shim/record/heap/order.h"
#include "shim/record/heap/own_allocator.h"
#include "shim/record/inputs/inputs.h"
#include "shim/record/inputs/watch.h"
#include "shim/record/profile/profile.h"
#include "shim/record/regions/benchmark.h"
#include "shim/record/regions/callgrind.h"
#include "shim/record/regions/marked_calls.h"
#include "shim/record/regions/marking.h"
#include "shim/sandbox/memory_locks.h"
#include "shim/sandbox/seccomp.h"
#include "shim/sandbox/user_dispatch.h"
#include "shim/schedule/account.h"
#include "shim/trace/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* In the order in which they are told. */
const struct lifecycle *const lifecycles[] = {
    &marker_events_lifecycle, &heap_lifecycle,          &heap_order_lifecycle,
    &marked_calls_lifecycle,  &inputs_lifecycle,        &random_lifecycle,
    &profile_lifecycle,       &clock_lifecycle,         &pid_lifecycle,
    &account_lifecycle,       &user_dispatch_lifecycle, &memory_locks_lifecycle,
    &inheritance_lifecycle,   &perf_map_lifecycle,      &translations_lifecycle,
    &benchmark_lifecycle,     &callgrind_lifecycle,     NULL,
};

/* See addresses_start. */
static uintptr_t next_mapping;

static bool are_addresses_repeatable(void)
{
    return (settings.defuse & DEFUSALS_OF_LAUNCHER) == DEFUSALS_OF_LAUNCHER || !aslr_is_on();
}

/* Everything up to the point where the program's thread is handed back. */
static struct thread *prepare(char **arguments, char **environment)
{
    trace_run.id = image.inheritance.run_id;
    trace_run.folder = image.inheritance.folder;
    process.choice = image.inheritance.choice;
    process.counter = counter_activate(&process.choice);
    process.backend = process.counter->translated ? &soft_backend : &native_backend;
    process.first = image.first || image.inheritance.in_first_process;
    image_announce();
    const bool repeatable = are_addresses_repeatable();
    translations_start(image.first, repeatable);

    modules_start();
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        hook_resolve(*hook);
    facts_gather(image.program, arguments, environment,
                 repeatable                      ? "off"
                 : settings.defuse & DEFUSE_ASLR ? "forbidden"
                                                 : "on");
    inheritance_start(environment);
    struct thread *const thread = recording_start(image.inheritance.identity);
    image_give_warnings();
    return thread;
}

/* From its return on, the thread is counted. The arrays are those that the program sees. */
static void record(char **arguments, char **environment)
{
    struct thread *const thread = prepare(arguments, environment);
    if (!thread)
        return;
    code_begin_batch();
    random_start(thread->identity.key);
    seccomp_start();
    memory_locks_start();
    user_dispatch_start();
    sanitizers_start();
    jemalloc_start(environment);
    own_allocator_start();
    maps_start();
    cpu_count_start();
    memory_use_start();
    if (process.backend->sees_system_calls)
        addresses_start(&next_mapping);
    entropy_start();
    clock_start(image.inheritance.elapsed);
    clock_waits_start();
    pid_start();
    file_times_start();
    file_numbers_start();
    if (process.standalone) {
        own_executable_start();
        standalone_watch_objects();
    }
    inputs_watch();
    process.backend->attach(thread);
    code_end_batch();
    benchmark_start();
    marking_start();
    process.backend->run(thread);
}

/* The first copy of the shim fills this in for the second; see shim/launch/launcher.h. */
struct handover {
    const struct image *image;
    uintptr_t next_mapping;
    void (*end_memory)(void);
};

static void load(struct launch *launch)
{
    const int64_t result = launcher_load(launch);
    if (result < 0) {
        message_print("cannot map %s: %s", launch->path, system_error_text(result));
        SYSTEM_CALL(SYS_exit_group, EXIT_STATUS_REFUSED);
    }
    next_mapping = addresses_of_loader();
    if (!launch->stack.registered && image.first && settings.defuse & DEFUSE_ENVIRONMENT)
        image_warn_of_defusal(
            "the heap may start elsewhere on another machine: this kernel refuses "
            "PR_SET_MM_MAP");
}

/* Returns only if the program cannot be launched, with everything as it was. */
static void launch_again(void)
{
    static struct handover handover = {&image, .end_memory = memory_end};
    static struct launch launch SPARSE;
    char buffer[MESSAGE_SIZE / 2];
    struct text problem = text_in(buffer, sizeof buffer);
    const bool translated = image.inheritance.choice.kind == COUNTER_TRANSLATED;
    launch.file = "/proc/self/exe";
    launch.handover = &handover;
    launch.path = image.program;
    launch.arguments = auxiliary_value(AT_BASE) ? image.arguments : restart_read_command_line();
    launch.environment = environment_hide_shim(image.environment);
    if (translated && soft_prepare())
        text_append(&problem, soft_prepare());
    if (problem.length || !launcher_open(&launch, &problem)) {
        image_forgo(DEFUSALS_OF_LAUNCHER, buffer);
        return;
    }
    load(&launch);
    handover.next_mapping = next_mapping;
    if (translated) {
        addresses_start(&handover.next_mapping);
        cpu_count_start();
        if (!soft_translate_loader())
            message_refuse("cannot start the program's loader: there is no memory");
    } else {
        addresses_fill_gaps();
    }
    launcher_enter(&launch);
}

/* By dlopen, when executing the program again would repeat what it has done. libc sets `environ` in
 * its constructor, which also comes first if another library asks to be initialised first. */
static bool is_loaded_late(char *const *environment)
{
    const char *const preload = environ ? environment_find(environment, "LD_PRELOAD") : NULL;
    return environ && !(preload && span_glob_matches(span_of("*libdetshim*"), preload));
}

static void start_basics(char **environment)
{
    auxiliary_start(environment);
    memory_start(auxiliary_value(AT_PAGESZ), sanitizers_memory_start());
    messages_start();
}

/* Not inlined, so that its frame is wiped with the rest. */
__attribute__((noinline)) static void take_over(const struct handover *handover, char **arguments,
                                                char **environment)
{
    soft_end_loader();
    handover->end_memory();
    start_basics(environment);
    process.launched = true;
    next_mapping = handover->next_mapping;
    image_take_over(handover->image);
    record(arguments, environment);
}

static const char *preloaded_path(void)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !address_is_in_shim((uintptr_t)object->l_ld))
        object = object->l_next;
    return object ? module_path(object) : "";
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count;
    const struct handover *const handover = launcher_take_over(environment);
    if (handover) {
        take_over(handover, arguments, environment);
        if (process.backend == &soft_backend)
            soft_wipe_stack();
        return;
    }
    if (is_loaded_late(environment)) {
        messages_start();
        message_print("warning: nothing is recorded: the shim was loaded too late; name it in "
                      "LD_PRELOAD");
        return;
    }
    start_basics(environment);
    image.arguments = arguments;
    image.environment = environment;
    image.program = (const char *)auxiliary_value(AT_EXECFN);
    struct text shim_path = text_in(image.shim_path, sizeof image.shim_path);
    text_append(&shim_path, preloaded_path());
    image_join_run(soft_check);
    if (settings.defuse & DEFUSALS_OF_LAUNCHER)
        launch_again();
    record(arguments, environment);
}

/* As the kernel makes them: a script's interpreters come first, and its path replaces its name. */
static char **arguments_for(const struct executable *executable, size_t count)
{
    if (!executable->word_count)
        return image.arguments;
    const char **const words = memory_keep((executable->word_count + count + 2) * sizeof *words);
    if (!words)
        return NULL;
    memcpy(words, executable->words, executable->word_count * sizeof *words);
    memcpy(words + executable->word_count, image.arguments, count * sizeof *words);
    words[executable->word_count] = image.program;
    return (char **)words;
}

/* A later image runs uncounted rather than not at all, and its notice stays to say so. */
_Noreturn static void give_up_launch(const char *problem)
{
    if (image.first)
        message_refuse(problem);
    SYSTEM_CALL(SYS_execve, image.program, image.arguments,
                environment_hide_shim(image.environment));
    message_refuse(problem);
}

void start_standalone(uintptr_t *stack)
{
    static struct executable executable SPARSE;
    static struct launch launch SPARSE;
    char buffer[MESSAGE_SIZE];
    struct text problem = text_in(buffer, sizeof buffer);
    process.standalone = true;
    image.arguments = (char **)stack + 1;
    image.environment = image.arguments + stack[0] + 1;
    start_basics(image.environment);
    if (!(image.program = environment_find(image.environment, LAUNCH_VARIABLE)))
        message_refuse("this is a library for LD_PRELOAD; `detshim run` starts a program with it");
    if (SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", image.shim_path, PATH_MAX - 1) < 0)
        memcpy(image.shim_path, (const char *)auxiliary_value(AT_EXECFN),
               strlen((const char *)auxiliary_value(AT_EXECFN)));
    image_join_run(soft_check);
    image.inheritance.choice = (struct counter_choice){.kind = COUNTER_TRANSLATED, .exact = true};

    executable_inspect(image.program, &executable);
    launch.file = executable.file;
    launch.path = image.program;
    launch.arguments = arguments_for(&executable, stack[0]);
    launch.environment = environment_hide_shim(image.environment);
    if (soft_prepare())
        give_up_launch(soft_prepare());
    if (!executable_needs_launcher(&executable))
        give_up_launch("the launcher is for static and musl programs; preload the shim in others");
    if (!launcher_open(&launch, &problem))
        give_up_launch(buffer);
    load(&launch);
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, path_last_part(image.program));
    auxiliary_start(launch.stack.environment);
    standalone_list_objects(&launch);
    process.launched = true;
    record(launch.stack.arguments, launch.stack.environment);
    launcher_enter(&launch);
}

#include "shim/backend/soft/soft.h"

#include "shim/backend/native/handlers.h"
#include "shim/backend/native/native.h"
#include "shim/backend/native/thread_life.h"
#include "shim/backend/soft/client_requests.h"
#include "shim/backend/soft/marks.h"
#include "shim/backend/soft/queries.h"
#include "shim/backend/soft/running.h"
#include "shim/base/auxiliary.h"
#include "shim/base/elf.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/defuse/pid.h"
#include "shim/defuse/random.h"
#include "shim/defuse/thread_start.h"
#include "shim/divert/code_space.h"
#include "shim/divert/trampoline.h"
#include "shim/hook/hooks.h"
#include "shim/launch/children.h"
#include "shim/launch/static_exec.h"
#include "shim/launch/translations.h"
#include "shim/record/heap/calls.h"
#include "shim/record/profile/profile.h"
#include "shim/record/regions/benchmark.h"
#include "shim/record/regions/callgrind.h"
#include "shim/sandbox/seccomp.h"
#include "shim/sandbox/user_dispatch.h"
#include "shim/schedule/life.h"
#include "shim/schedule/schedule.h"
#include "shim/syscalls/rules.h"
#include "shim/trace/file.h"
#include "shim/trace/warning.h"
#include "shim/translate/translate.h"
#include "shim/x86/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char shim_code_end[] __asm__("__etext") __attribute__((visibility("hidden")));

_Static_assert(sizeof(struct thread) <= THREAD_RETURNS,
               "the translator's tables follow the object");

static void run_here(struct thread *thread, struct call *call, hook_handler *handler)
{
    handler(thread, call);
}

static void serve(void *thread, uintptr_t call, uintptr_t side)
{
    const uint64_t count = ((struct thread *)thread)->base.counter.count;
    hook_run_handler(thread, (struct call *)call, side, run_here);
    if (((struct thread *)thread)->base.counter.count != count && settings.profile)
        profile_add_instruction(thread, ((struct call *)call)->hook->moved_from);
}

static bool is_needed(const struct hook *hook)
{
    return !hook->native_only && (!hook->allocator || heap_is_hooked());
}

static uintptr_t redirect(uintptr_t address)
{
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        if ((uintptr_t)(*hook)->stub == address && !is_needed(*hook))
            return hook_find_late(*hook);
    return address;
}

static bool is_vfork_child(const struct thread *thread)
{
    return thread->identity.origin == TRACE_ORIGIN_VFORK;
}

static void prepare_exec(struct thread *thread, struct translate_system_call *call)
{
    const bool has_folder = call->number == SYS_execveat;
    uint64_t *const arguments = call->arguments + has_folder;
    const char *const path = (const char *)arguments[0];
    char *const *const environment =
        children_before_exec(thread, path, (char *const *)arguments[2]);
    schedule_before_exec(thread, arguments[2] != (uintptr_t)environment);
    arguments[2] = (uintptr_t)environment;
    arguments[0] =
        (uintptr_t)static_exec_choose(thread, has_folder ? (int32_t)call->arguments[0] : AT_FDCWD,
                                      path, EXEC_BY_PATH, environment);
}

static struct syscall_request request_of(struct thread *thread, struct translate_system_call *call)
{
    return (struct syscall_request){
        .arguments = call->arguments,
        .result = call->result,
        .place = {call->pc, call->stack_pointer, &call->frame_pointer},
        .entry = instant_now(thread),
        .kept = thread->request_kept,
    };
}

static void apply_rules_after(struct thread *thread, struct translate_system_call *call)
{
    struct syscall_request request = request_of(thread, call);
    syscall_rules_after(thread, call->number, &request);
    call->result = request.result;
}

static void exit_process(struct thread *thread, uint64_t status)
{
    if (is_vfork_child(thread)) {
        thread_finish(thread);
        return;
    }
    running_stop_others();
    translate_save();
    /* Without glibc beside the shim, exit cannot be told from _exit. */
    const bool orderly = process.exit_handlers_ran || process.standalone;
    recording_end(thread, orderly ? TRACE_ENDING_EXIT : TRACE_ENDING_IMMEDIATE_EXIT, status);
}

/* The reader takes this as proof that a child with no ending in its trace was killed, and is not
 * still running. A child that has only been stopped can still be signalled. */
static void note_reaped(const struct translate_system_call *call)
{
    const siginfo_t *const info = (const siginfo_t *)call->arguments[2];
    const int64_t id = call->number == SYS_wait4   ? call->result
                       : call->result == 0 && info ? info->si_pid
                                                   : 0;
    if (id > 0 && SYSTEM_CALL(SYS_kill, id, 0) == -ESRCH)
        DEFINE(TRACE_REAPED, NUMBER(id));
}

/* The program's sandbox comes first, as in the kernel. */
static bool passes_sandbox(struct thread *thread, struct translate_system_call *call)
{
    const uintptr_t address = call->pc + thread->translator.call_length;
    if (user_dispatch_takes(thread, (int64_t)call->number, address)) {
        call->result = (int64_t)call->number;
        call->answered = true;
        return false;
    }
    if (LIKELY(!thread->filter))
        return true;
    struct system_request request = {.number = (int64_t)call->number};
    memcpy(request.arguments, call->arguments, sizeof request.arguments);
    const enum seccomp_outcome outcome = seccomp_judge(thread, &request, address, &call->result);
    call->answered = outcome == SECCOMP_ANSWERED;
    call->needs_own_address = outcome == SECCOMP_BY_ADDRESS;
    return outcome == SECCOMP_PASSES;
}

static void before_system_call(void *object, struct translate_system_call *call)
{
    struct thread *const thread = object;
    thread_store_totals(thread);
    thread->system_calls++;
    schedule_enter_call(thread);
    if (!passes_sandbox(thread, call))
        return;
    switch (call->number) {
    case SYS_munmap:
        modules_note_unmapping(call->arguments[0], call->arguments[1]);
        if (address_is_in_loader(call->pc))
            marks_remove(call->arguments[0], call->arguments[1]);
        break;
    case SYS_execve:
    case SYS_execveat:
        if (!is_vfork_child(thread)) {
            running_stop_others();
            translate_save();
        }
        prepare_exec(thread, call);
        break;
    case SYS_exit:
        if (recording_ends_with(thread))
            exit_process(thread, call->arguments[0]);
        else
            thread_end(thread);
        schedule_before_exit(thread, false);
        break;
    case SYS_exit_group:
        exit_process(thread, call->arguments[0]);
        schedule_before_exit(thread, true);
        return;
    default: {
        struct syscall_request request = request_of(thread, call);
        syscall_rules_before(thread, call->number, &request);
        call->answered = request.answered;
        call->result = request.answered ? request.result : call->result;
    }
    }
    if (call->answered || call->number == SYS_exit)
        return;
    schedule_before_call(thread, call);
    if (call->answered && !call->repeat)
        apply_rules_after(thread, call);
}

static void after_system_call(void *object, struct translate_system_call *call)
{
    struct thread *const thread = object;
    schedule_after_call(thread, call);
    if (call->number == SYS_execve || call->number == SYS_execveat) {
        children_after_failed_exec(thread);
        profile_resume_thread(thread);
        if (!is_vfork_child(thread))
            running_release_others();
    }
    if (call->number == SYS_wait4 || call->number == SYS_waitid)
        note_reaped(call);
    apply_rules_after(thread, call);
}

static void resuming(void *thread)
{
    schedule_resume(thread);
    running_resume(thread);
    if (benchmark_is_ahead_of(thread)) {
        translate_settle_probes(thread);
        benchmark_catch_up(thread);
    }
    if (UNLIKELY(callgrind_is_ahead_of(thread))) {
        translate_settle_probes(thread);
        callgrind_catch_up(thread);
    }
}

static bool draw_for_instruction(void *object, const char *instruction, size_t size,
                                 const struct translate_system_call *place, uint64_t *value)
{
    struct thread *const thread = object;
    struct draw draw = {
        .source = instruction,
        .place = {place->pc, place->stack_pointer, &place->frame_pointer},
        .entry = instant_now(thread),
    };
    random_draw(thread, &draw, value, size);
    return draw.defused;
}

static void *before_task(void *object, enum translate_task task)
{
    struct thread *const creator = object;
    if (task == TRANSLATE_FORK) {
        children_before_fork(creator);
        pid_before_task(creator, creator, TRACE_ORIGIN_FORK);
        life_before_task(creator, creator);
        return creator;
    }
    struct thread *const thread =
        thread_prepare(thread_next_child(creator, task == TRANSLATE_THREAD ? TRACE_ORIGIN_THREAD
                                                                           : TRACE_ORIGIN_VFORK),
                       &soft_backend);
    if (thread) {
        thread->filter = creator->filter;
        pid_before_task(creator, thread, thread->identity.origin);
        life_before_task(creator, thread);
    }
    if (thread && task == TRANSLATE_THREAD)
        thread_start_expect(thread);
    return thread;
}

static void in_new_task(void *object, enum translate_task task)
{
    pid_in_new_task(object);
    if (task == TRANSLATE_FORK)
        children_notice_fork(object);
    life_in_new_task(object, task == TRANSLATE_FORK);
    if (task != TRANSLATE_FORK)
        thread_begin(object);
    profile_begin_thread(object);
    if (task == TRANSLATE_THREAD)
        thread_start_announce(object);
}

static int64_t after_task(void *object, void *created, enum translate_task task, int64_t id,
                          bool gone)
{
    const int64_t result = pid_after_task(object, id);
    life_after_task(object, id);
    if (task == TRANSLATE_FORK) {
        children_after_fork(object, id);
    } else if (gone) {
        children_record_spawn(object, created);
        thread_retire(created, THREAD_UNUSED);
    } else if (task == TRANSLATE_THREAD) {
        thread_start_wait(object, created);
    }
    return result;
}

static bool admit_signal(void *object, siginfo_t *info)
{
    pid_defuse_signal(info);
    return schedule_admit_signal(object, info);
}

static void go_native(struct thread *thread)
{
    thread->backend = &native_backend;
    process.counter->open(&thread->base.counter);
    thread->base.counter.flags |= TRACE_FLAG_UNTRANSLATED;
    thread_store_totals(thread);
}

/* Nothing is printed: the instruction may yet turn out to be one that only faults. */
static void leaving(void *object, uintptr_t pc, const char *reason)
{
    struct thread *const thread = object;
    lock_take(&definitions_lock);
    const uint32_t frame = frame_id(frame_at(pc));
    lock_release(&definitions_lock);
    thread->before_leaving = stream_reserve(&thread->stream, strlen(reason) + 32);
    STREAM_WRITE(&thread->stream, TRACE_UNTRANSLATED, NUMBER(frame), TEXT(reason));
    schedule_give_up(thread, "a thread has left the translator");
    go_native(thread);
    if (process.standalone)
        return;
    user_dispatch_follow_backend(thread);
    current_thread = thread;
}

static void stayed(void *object)
{
    struct thread *const thread = object;
    if (thread->before_leaving)
        stream_commit(&thread->stream, thread->before_leaving);
    thread->backend = &soft_backend;
    thread->base.counter.flags &= ~(uint32_t)TRACE_FLAG_UNTRANSLATED;
    thread_store_totals(thread);
    if (process.standalone)
        return;
    user_dispatch_follow_backend(thread);
    current_thread = NULL;
}

static void diversion_lost(uintptr_t address)
{
    (void)address;
    trace_file_note_loss(TRACE_LOSS_HOOK,
                         "the program has rewritten the start of a hooked function");
}

static struct translate_client client = {
    .diversion_lost = diversion_lost,
    .serve = serve,
    .redirect = redirect,
    .before_system_call = before_system_call,
    .after_system_call = after_system_call,
    .resuming = resuming,
    .before_task = before_task,
    .in_new_task = in_new_task,
    .after_task = after_task,
    .admit_signal = admit_signal,
    .leaving = leaving,
    .stayed = stayed,
    .native_signal = (void (*)(int, siginfo_t *, void *))delivery_stub,
    .draw = draw_for_instruction,
    .query = queries_note_and_answer,
    .client_request = client_requests_answer,
};

/* A copy of the shim that is about to launch the program translates only the loader. */
const char *soft_prepare(void)
{
    if (process.launched || !(settings.defuse & DEFUSALS_OF_LAUNCHER))
        memory_note_program_size(modules_rough_size());
    return translate_prepare(settings.code_cache_size);
}

const char *soft_check(void)
{
    return soft_prepare() ? soft_prepare() : decode_check();
}

/* `run` reports a failure, once there is a trace to note it in. */
static void prepare(void)
{
    soft_prepare();
}

static void exclude(uintptr_t start, uintptr_t end)
{
    translate_exclude(start, end);
}

static const char *add_diversion(const struct function *function, struct hook *hook)
{
    struct trampoline trampoline;
    uintptr_t earlier = 0;
    const char *const problem = trampoline_build(function, hook, 1, &trampoline);
    if (problem)
        return problem;
    if (!translate_divert(function->address, trampoline.room, trampoline.stub, &earlier))
        return "there is no memory";
    hook->real = earlier ? earlier : hook->real;
    hook->moved_instructions = !earlier && !address_is_in_vdso(function->address);
    hook->moved_from = function->address;
    return NULL;
}

static const char *divert(const struct function *function, struct hook *hook)
{
    code_space_on_new_pool = exclude;
    translate_suspend();
    const char *const problem = add_diversion(function, hook);
    translate_proceed();
    return problem;
}

/* A thread that leaves the translator needs libc to tell of the ends of threads and the process. */
static void attach(struct thread *first)
{
    (void)first;
    queries_start();
    client_requests_start();
    thread_life_start();
    divert_listed_hooks();
}

static void share_translations(void)
{
    const struct span build_id =
        elf_build_id((const Elf64_Ehdr *)shim_start, (uintptr_t)shim_start);
    if (translations_folder() && build_id.length)
        translate_share(&(struct translate_sharing){
            .folder = translations_folder(),
            .outlasts_run = translations_outlast_run(),
            .build_id = build_id.data,
            .build_id_size = build_id.length,
            .options = settings.hooks << 32 | settings.defuse,
        });
}

/* A conservative collector, such as Boehm's, scans each segment that an object's headers call
 * writable. The addresses that the translator has last worked on would then change the count. */
static void hide_data_from_collectors(void)
{
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)shim_start;
    Elf64_Phdr *const segments = (Elf64_Phdr *)(uintptr_t)elf_segments(header);
    const int32_t protection = elf_segment_protection(elf_find_segment(header, PT_LOAD));
    if (SYSTEM_CALL(SYS_mprotect, header, memory_page_size, protection | PROT_WRITE) < 0)
        return;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            segments[i].p_flags &= ~(uint32_t)PF_W;
    SYSTEM_CALL(SYS_mprotect, header, memory_page_size, protection);
}

static void run(struct thread *first)
{
    const char *const problem = soft_prepare();
    marks_start();
    profile_start();
    profile_begin_thread(first);
    if (!problem)
        schedule_start(first);
    share_translations();
    hide_data_from_collectors();
    if (settings.compare_code)
        translate_never_protect_code();
    client.served_function = (uintptr_t)switch_to_shim;
    if (!problem && translate_exclude((uintptr_t)shim_start, (uintptr_t)shim_code_end) &&
        translate_start(&client, first))
        return;
    trace_warn("this process is not counted: the translator cannot run: %s",
               problem ? problem : "it has too many ranges to leave out");
    go_native(first);
    native_backend.run(first);
}

static void after_fork(struct thread *survivor)
{
    running_after_fork();
    if (survivor->backend == &soft_backend)
        return;
    translate_after_fork();
    native_backend.after_fork(survivor);
}

/* A translated thread stores its totals at each system call, and has no counter to open or close.
 */
const struct backend soft_backend = {
    .sees_system_calls = true,
    .prepare = prepare,
    .divert = divert,
    .mark = marks_add,
    .attach = attach,
    .run = run,
    .after_fork = after_fork,
};

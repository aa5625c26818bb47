#include "shim/record/profile/profile.h"

#include "shim/base/memory.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/core/thread.h"
#include "shim/record/profile/blocks.h"
#include "shim/record/profile/shadow_stack.h"

/* It stays with the thread object, and serves one thread after another. */
struct thread_profile {
    bool recording;
    bool follows_calls;
    bool forked; /* its shadow stack is the parent's, and is to go on in the child */
    struct rows rows;
    struct scopes scopes;
    struct block_counts blocks;
    struct shadow_stack stack;
};

static struct thread_profile *profile_of(const struct thread *thread)
{
    return thread->profile && thread->profile->recording ? thread->profile : NULL;
}

static struct block_probes at_block(const struct basic_block *block)
{
    if (settings.profile & PROFILE_PATHS)
        functions_remember(block->start);
    return (struct block_probes){.counter = block->counted ? blocks_counter_for(block) : 0};
}

/* A call of the next instruction only fetches its address. */
static struct branch_probes at_branch(const struct branch_site *site)
{
    if (site->kind == BRANCH_FALL_THROUGH)
        functions_remember(site->pc);
    if (site->kind == BRANCH_LOOP || (site->kind == BRANCH_CALL && site->target == site->next))
        return (struct branch_probes){0};
    if (site->kind == BRANCH_JUMP && !site->target && site->counted)
        return (struct branch_probes){
            .log = true, .only_if_leaving = functions_extent_at(site->pc)->is_function};
    if (site->kind == BRANCH_CALL || !site->target || site->indirect)
        return (struct branch_probes){.log = true};
    if (!translate_is_counted(site->pc))
        return (struct branch_probes){.log = translate_is_counted(site->target)};
    return (struct branch_probes){.log =
                                      !extent_holds(functions_extent_at(site->pc), site->target)};
}

static struct address_range local_code(uintptr_t pc)
{
    const struct extent *const extent = functions_extent_at(pc);
    return (struct address_range){extent->start, extent->start + extent->size};
}

static uintptr_t boundary(uintptr_t pc)
{
    return local_code(pc).end;
}

static void block_cut(void *thread, uint32_t counter, uint32_t offset)
{
    struct thread_profile *const profile = profile_of(thread);
    if (profile)
        blocks_note_cut(&profile->blocks, &profile->rows, counter, offset);
}

static void take_log(void *thread, const struct transfer *transfers, size_t count)
{
    struct thread_profile *const profile = profile_of(thread);
    if (profile && profile->follows_calls)
        shadow_stack_follow(&profile->stack, transfers, count);
}

/* The process may end, or the thread be killed, while it is in the kernel. */
static void reach_system_call(void *thread)
{
    struct thread_profile *const profile = profile_of(thread);
    if (profile && profile->follows_calls)
        shadow_stack_settle(&profile->stack);
}

void profile_start(void)
{
    static const struct probe_client lines = {
        .at_block = at_block,
        .may_skip_stub = probes_skip_any_stub,
        .block_cut = block_cut,
    };
    static const struct probe_client paths = {
        .at_block = at_block,
        .at_branch = at_branch,
        .local_code = local_code,
        .may_skip_stub = functions_is_stub,
        .boundary = boundary,
        .block_cut = block_cut,
        .take_log = take_log,
        .reach_system_call = reach_system_call,
    };
    if (settings.profile)
        probes_add_client(settings.profile & PROFILE_PATHS ? &paths : &lines);
}

static bool begin_paths(struct thread_profile *profile)
{
    profile->stack.tree.rows = &profile->rows;
    if (!profile->forked)
        return shadow_stack_begin_thread(&profile->stack, profile->scopes.current);
    shadow_stack_restart(&profile->stack, profile->scopes.current);
    return true;
}

void profile_begin_thread(struct thread *thread)
{
    if (!settings.profile)
        return;
    if (!thread->profile)
        thread->profile = memory_keep(sizeof *thread->profile);
    struct thread_profile *const profile = thread->profile;
    if (!profile || !scopes_begin_thread(&profile->scopes, thread->stream.chunk->stream)) {
        rows_note_no_memory();
        return;
    }
    /* The code in the cache counts the parent's blocks, most of which the child will never run. */
    if (thread->identity.key == process.identity.key && definitions_file > 1)
        translate_discard_code();
    rows_begin_thread(&profile->rows);
    blocks_begin_thread(&profile->blocks, &profile->rows, profile->scopes.current->id,
                        probes_counters(thread));
    profile->follows_calls = settings.profile & PROFILE_PATHS && begin_paths(profile);
    profile->forked = false;
    profile->recording = true;
}

static void charge_path(struct thread_profile *profile, const struct thread *thread)
{
    if (profile->follows_calls)
        shadow_stack_change_scope(&profile->stack, thread->base.counter.count,
                                  profile->scopes.current);
}

static void follow_marker(struct thread *thread, enum trace_tag edge, struct name *region)
{
    struct thread_profile *const profile = profile_of(thread);
    if (!profile)
        return;
    const struct scope *const before = profile->scopes.current;
    scopes_follow(&profile->scopes, edge, region);
    if (profile->scopes.current == before)
        return;
    blocks_change_scope(&profile->blocks, &profile->rows, profile->scopes.current->id);
    charge_path(profile, thread);
}

void profile_add_instruction(struct thread *thread, uintptr_t address)
{
    struct thread_profile *const profile = profile_of(thread);
    struct profiled_function *const function =
        profile ? functions_find(&profile->stack.tree.functions, address, true) : NULL;
    if (function)
        blocks_note_instruction(&profile->blocks, &profile->rows, function_frame(function));
}

static void set_recording(struct thread_profile *profile, bool recording)
{
    rows_seal(&profile->rows, !recording);
    blocks_seal(&profile->blocks, !recording);
    profile->recording = recording;
}

static void finish_thread(struct thread *thread)
{
    struct thread_profile *const profile = profile_of(thread);
    if (!profile)
        return;
    charge_path(profile, thread);
    set_recording(profile, false);
}

void profile_resume_thread(struct thread *thread)
{
    if (thread->profile && thread->profile->blocks.counters)
        set_recording(thread->profile, true);
}

/* Only the thread that forked is sure to have been caught with its profile in one piece. */
static void abandon_thread(struct thread *thread)
{
    struct thread_profile *const profile = thread->profile;
    if (!profile)
        return;
    blocks_abandon(&profile->blocks);
    if (thread != (struct thread *)translated_thread_current()) {
        thread->profile = NULL;
        return;
    }
    profile->rows = (struct rows){0};
    profile->forked = profile->follows_calls;
    profile->recording = false;
}

static void start_file(void)
{
    if (!settings.profile)
        return;
    define_fact(TRACE_FACT_PROFILE, settings.profile & PROFILE_PATHS ? "paths" : "lines");
    rows_restart();
    scopes_restart();
    blocks_restart();
    functions_restart();
}

const struct lifecycle profile_lifecycle = {
    .file_started = start_file,
    .thread_abandoned = abandon_thread,
    .thread_finishing = finish_thread,
    .marker_recorded = follow_marker,
};

#include "shim/translate/run/dispatch.h"

#include "shim/base/assert.h"
#include "shim/base/auxiliary.h"
#include "shim/base/elf.h"
#include "shim/base/fork_hints.h"
#include "shim/common/system.h"
#include "shim/translate/build/fragment.h"
#include "shim/translate/build/planner.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/known_targets.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/run/hot_code.h"
#include "shim/translate/run/probe_state.h"
#include "shim/translate/run/write_faults.h"
#include "shim/translate/share/sharing.h"

#include <string.h>
#include <sys/mman.h>

enum {
    STACK_SIZE = 512 << 10,
    /* In place of a hint's exit, if an indirect branch led there. No exit has this number. */
    HINT_INDIRECT = 0,
};

/* The vDSO retries its clock readings at random, so it counts for nothing. */
static void exclude_vdso(void)
{
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)auxiliary_value(AT_SYSINFO_EHDR);
    const Elf64_Phdr *const code = header ? elf_find_segment(header, PT_LOAD) : NULL;
    if (code)
        translate_exclude((uintptr_t)header, (uintptr_t)header + code->p_memsz);
}

/* The first thread's object is made here, so that a lack of memory shows before the translator is
 * chosen. It has room for counters, since it is not yet known whether any will be wanted. */
static bool reserve_first_thread(void)
{
    const struct thread_layout native = thread_layout;
    thread_layout =
        (struct thread_layout){STACK_SIZE, THREAD_LOG_SIZE, THREAD_SIZE, PROBE_COUNTERS_ROOM};
    struct thread_base *const thread = thread_base_take(THREAD_SIZE, NULL);
    thread_layout.room = 0;
    if (!thread) {
        thread_layout = native;
        return false;
    }
    thread->state = THREAD_UNUSED;
    thread_base_retire(thread);
    return true;
}

const char *translate_prepare(size_t cache_size)
{
    static bool tried;
    static const char *problem;
    if (tried)
        return problem;
    tried = true;
    problem = decode_start();
    if (!problem && !(cache_start(cache_size) && reserve_first_thread()))
        problem =
            "it cannot map its code cache; allow writable and executable memory, and raise any "
            "limit on address space";
    return problem;
}

bool dispatch_prepare_first(const struct translate_client *client, struct translated_thread *thread)
{
    if (!tasks_adopt(thread))
        return false;
    translate_client = client;
    exclude_vdso();
    code_map_reload();
    sharing_load();
    signals_start();
    thread->gs_base = gs_base_read();
    translated_thread_install(thread);
    return true;
}

void probes_add_client_late(const struct probe_client *client)
{
    translated_thread_lock(translated_thread_current());
    sharing_save();
    probes_add_client(client);
    if (cache_flush())
        sharing_load();
    lock_release(&translate_lock);
}

void translate_suspend(void)
{
    struct translated_thread *const thread = translated_thread_current();
    if (thread)
        translated_thread_lock(thread);
    else
        lock_take(&translate_lock);
}

/* A thread in the client's `serve` goes back to the cache without passing the dispatcher. */
void translate_proceed(void)
{
    struct translated_thread *const thread = translated_thread_current();
    if (thread)
        thread->in_cache = true;
    lock_release(&translate_lock);
}

/* A signal that comes before the thread is off its private stack has the program's handler run
 * there, natively. So from now on the shim works in the lower half. */
void translate_discard_code(void)
{
    translated_thread_lock(translated_thread_current());
    cache_flush();
    lock_release(&translate_lock);
}

void dispatch_give_up(struct translated_thread *thread, const char *reason)
{
    system_block_signals();
    write_faults_leave(thread);
    probes_take_back(thread);
    probes_hand_over_log(thread);
    translate_client->leaving(thread, thread->pc, reason);
    thread->base.stack_top = (uint8_t *)thread_base_whole_stack(&thread->base) - STACK_SIZE / 2;
    gs_base_write(thread->gs_base);
}

void dispatch_leave(struct translated_thread *thread, const char *reason)
{
    signal_hold_all(&thread->base.signals);
    dispatch_give_up(thread, reason);
    signal_release(&thread->base.signals);
    routine_go_native(thread);
}

_Noreturn static void meet_obstacle(struct translated_thread *thread, enum obstacle obstacle)
{
    static const char *const reasons[] = {
        [OBSTACLE_UNREADABLE] = "the code is execute-only",
        [OBSTACLE_UNKNOWN_INSTRUCTION] = "the decoder does not know the instruction",
        [OBSTACLE_UNSUPPORTED_INSTRUCTION] = "the instruction cannot be translated",
        [OBSTACLE_RESTARTABLE_SEQUENCE] = "the kernel cannot restart a translated rseq sequence",
        [OBSTACLE_NO_ROOM] = "there is no memory for translated code",
    };
    if (obstacle == OBSTACLE_NOT_CODE) {
        /* The CPU raises the very fault that the program would have had. */
        thread->faulting = true;
        thread->destination = thread->pc;
        routine_resume();
    }
    thread->may_come_back = obstacle == OBSTACLE_UNKNOWN_INSTRUCTION;
    dispatch_leave(thread, reasons[obstacle]);
}

static void lock_to_resume(struct translated_thread *thread)
{
    __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    translate_client->resuming(thread);
    hot_code_resume(thread);
    lock_take(&translate_lock);
}

/* The kernel cannot read a page past the end of its file, nor one that userfaultfd supplies to user
 * mode only. The thread's own load tells them apart, by a fault that is the program's. */
static bool bring_in(struct translated_thread *thread, uintptr_t address)
{
    if (pages_bring_in(address))
        return true;
    if (!(code_map_access(address).protection & PROT_EXEC))
        return false;
    lock_release(&translate_lock);
    thread->detail = address;
    routine_touch();
}

/* Under the lock. False if the instruction at the pc cannot be read at once. */
static bool decode_at_pc(const struct translated_thread *thread, uint8_t *bytes,
                         struct shape *shape)
{
    size_t size = LONGEST_INSTRUCTION;
    return code_is_readable(code_map_look_up(thread->pc, &size)) &&
           decode(keys_read(bytes, thread->pc, size), size, shape) == DECODE_DONE;
}

static struct plan plan SPARSE;

/* Its code is NULL if there is an obstacle. */
static struct entry try_to_translate(uintptr_t pc, enum entry_kind kind, int8_t ahead,
                                     enum obstacle *obstacle)
{
    do {
        const struct entry entry = cache_find(pc, kind, ahead);
        if (entry.code)
            return entry;
    } while (sharing_wake(pc));
    *obstacle = cache_has_room() || cache_flush() ? plan_fragment(&plan, pc) : OBSTACLE_NO_ROOM;
    if (*obstacle != OBSTACLE_NONE)
        return (struct entry){0};
    struct fragment *const fragment = fragment_build(&plan, kind, ahead);
    sharing_note(&plan, fragment);
    return (struct entry){cache.code.base + fragment->code, fragment, ahead,
                          cache_points(fragment)};
}

/* If the code cannot be translated, this releases the lock and does not return. */
static struct entry find_or_translate(struct translated_thread *thread, enum entry_kind kind,
                                      int8_t ahead)
{
    enum obstacle obstacle = OBSTACLE_PAGE_AWAY;
    while (obstacle == OBSTACLE_PAGE_AWAY) {
        const struct entry entry = try_to_translate(thread->pc, kind, ahead, &obstacle);
        if (entry.code)
            return entry;
        if (obstacle == OBSTACLE_PAGE_AWAY && !bring_in(thread, plan.away))
            obstacle = OBSTACLE_NOT_CODE;
    }
    lock_release(&translate_lock);
    meet_obstacle(thread, obstacle);
}

static enum target_table table_for(enum entry_kind kind)
{
    return kind == ENTRY_RETURN ? TARGETS_OF_RETURNS : TARGETS_OF_JUMPS;
}

/* The child numbered the exits that it made itself, so the number may be another exit's here. */
static bool awaits_link(struct fork_hint hint)
{
    if (hint.exit_number >= cache.exits.used / sizeof(struct fragment_exit))
        return false;
    const struct fragment_exit *const branch = cache_exit(hint.exit_number);
    return branch->target == hint.address && branch->ahead == hint.ahead && !branch->linked &&
           branch->kind == (hint.kind == ENTRY_CALL ? EXIT_CALL : EXIT_BRANCH) &&
           !cache_fragment(branch->fragment)->dropped;
}

static void follow_hint(struct fork_hint hint, void *thread)
{
    const bool indirect = hint.exit_number == HINT_INDIRECT;
    const bool whole = indirect
                           ? !hint.ahead && (hint.kind == ENTRY_PLAIN || hint.kind == ENTRY_RETURN)
                           : hint.kind == ENTRY_PLAIN || hint.kind == ENTRY_CALL;
    if (!whole || !code_map_constant_code(hint.address).end || !cache_has_room())
        return;
    enum obstacle obstacle = OBSTACLE_NONE;
    const struct entry entry = try_to_translate(hint.address, hint.kind, hint.ahead, &obstacle);
    if (entry.code && indirect)
        known_targets_add(thread, table_for(hint.kind), entry);
    else if (entry.code && awaits_link(hint))
        cache_link(hint.exit_number, entry);
}

/* A client of probes would record blocks that this process never runs. */
void dispatch_prepare_fork(struct translated_thread *thread)
{
    if (!probe_client_count)
        fork_hints_take(HINTS_OF_TRANSLATION, follow_hint, thread);
}

/* The dispatcher has made the store that an entry for a call or return starts with. */
_Noreturn static void enter(struct translated_thread *thread, struct entry entry,
                            enum entry_kind kind)
{
    static const uint8_t prologue_sizes[] = {[ENTRY_CALL] = 4, [ENTRY_RETURN] = 5};
    ASSERT(!entry.fragment->dropped && entry.code < cache.code.base + cache.code.used);
    thread->destination = (uintptr_t)entry.code + prologue_sizes[kind];
    thread->ahead = entry.ahead;
    thread->in_cache = true;
    lock_release(&translate_lock);
    routine_resume();
}

_Noreturn static void follow_indirect(struct translated_thread *thread, enum entry_kind kind)
{
    lock_to_resume(thread);
    const struct entry entry = find_or_translate(thread, kind, 0);
    known_targets_add(thread, table_for(kind), entry);
    fork_hints_give(HINTS_OF_TRANSLATION,
                    (struct fork_hint){thread->pc, HINT_INDIRECT, (uint8_t)kind, 0});
    enter(thread, entry, kind);
}

/* System calls come this way, so a known place is reached without the lock. */
void dispatch_continue(struct translated_thread *thread)
{
    ASSERT(!thread->pending.counter && !thread->pending.logged && !thread->ahead);
    translate_client->resuming(thread);
    hot_code_resume(thread);
    __atomic_store_n(&thread->in_cache, true, __ATOMIC_SEQ_CST);
    thread->destination = (uintptr_t)targets_find(thread, TARGETS_OF_JUMPS, thread->pc);
    if (thread->destination)
        routine_resume();
    follow_indirect(thread, ENTRY_PLAIN);
}

void translate_settle_probes(void *object)
{
    struct translated_thread *const thread = object;
    if (thread->pending.counter || thread->pending.logged) {
        probes_take_back(thread);
        dispatch_continue(thread);
    }
    probes_hand_over_log(thread);
}

_Noreturn static void follow_instruction(struct translated_thread *thread, bool counted)
{
    struct shape shape;
    uint8_t bytes[LONGEST_INSTRUCTION];
    const bool still_there =
        decode_at_pc(thread, bytes, &shape) && shape_is_in(&shape, KINDS_EMULATED);
    if (!still_there)
        cache_drop_range(thread->pc, thread->pc + 1);
    lock_release(&translate_lock);
    if (still_there)
        emulate_instruction(thread, &shape, bytes, counted);
    probes_take_back(thread);
    dispatch_continue(thread);
}

/* The client may wait, so the cache may be flushed meanwhile. */
_Noreturn static void follow_probe(struct translated_thread *thread,
                                   const struct fragment_exit *taken, uint32_t generation)
{
    __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    probes_serve_exit(thread, taken->kind);
    lock_to_resume(thread);
    struct fragment *const fragment = cache_fragment(taken->fragment);
    if (generation == cache.generation && !fragment->dropped)
        enter(thread, (struct entry){cache.code.base + taken->site, fragment, taken->ahead, NULL},
              ENTRY_PLAIN);
    lock_release(&translate_lock);
    probes_take_back(thread);
    dispatch_continue(thread);
}

/* The check that the block could not make for itself. If it fails, the fragment goes. */
static void check_under_key(struct translated_thread *thread, const struct fragment_exit *taken)
{
    struct fragment *const fragment = cache_fragment(taken->fragment);
    const size_t size = fragment->start + fragment->size - taken->target;
    uint8_t now[FRAGMENT_MOST_BYTES];
    if (!fragment->dropped && pages_are_resident(taken->target) &&
        pages_are_resident(taken->target + size - 1) &&
        !memcmp(keys_read(now, taken->target, size), cache.code.base + fragment->code - size, size))
        enter(thread, (struct entry){cache.code.base + taken->site, fragment, taken->ahead, NULL},
              ENTRY_PLAIN);
    cache_drop(fragment);
}

static struct probe_effects effects_at_exit(const struct fragment_exit *taken)
{
    const struct fragment *fragment = NULL;
    const struct point point = cache_find_point(cache.code.base + taken->site, &fragment);
    ASSERT(fragment->start + point.offset == taken->target && point.ahead == taken->ahead);
    return probes_effects_at(fragment, point);
}

_Noreturn static void follow_exit(struct translated_thread *thread)
{
    /* Copied while the thread still keeps a flush from reusing the memory. */
    const uint32_t number = (uint32_t)thread->detail;
    const struct fragment_exit taken = *cache_exit(number);
    const bool counted = cache_fragment(taken.fragment)->counted;
    const uint32_t generation = cache.generation;
    thread->pc = taken.target;
    thread->base.counter.count -= (uint64_t)taken.ahead;
    if (probe_client_count && !exit_is_linkable(taken.kind))
        thread->pending = effects_at_exit(&taken);
    if (taken.kind == EXIT_STOP || taken.kind == EXIT_DEADLINE || taken.kind == EXIT_LOG_FULL)
        follow_probe(thread, &taken, generation);
    if (taken.kind == EXIT_SYSTEM_CALL)
        system_calls_make(thread, SYSTEM_CALL_LENGTH, counted);
    lock_to_resume(thread);
    if (taken.kind == EXIT_INSTRUCTION)
        follow_instruction(thread, counted);
    if (taken.kind == EXIT_KEY_CLOSED && generation == cache.generation)
        check_under_key(thread, &taken);
    if (taken.kind == EXIT_SAMPLE && generation == cache.generation)
        hot_code_note_sample(thread, cache_fragment(taken.fragment));
    /* A fragment that only adjusts the count is left unlinked when the code that it led to is
     * dropped. It goes too, or two such fragments could be linked in a circle. */
    if (generation == cache.generation &&
        (taken.kind == EXIT_CHANGED || (taken.ahead && !cache_fragment(taken.fragment)->size)))
        cache_drop(cache_fragment(taken.fragment));
    const enum entry_kind kind = taken.kind == EXIT_CALL ? ENTRY_CALL : ENTRY_PLAIN;
    const struct entry entry = find_or_translate(thread, kind, taken.ahead);
    if (exit_is_linkable(taken.kind) && generation == cache.generation &&
        !cache_fragment(taken.fragment)->dropped && !cache_exit(number)->linked)
        cache_link(number, entry);
    fork_hints_give(HINTS_OF_TRANSLATION,
                    (struct fork_hint){thread->pc, number, (uint8_t)kind, taken.ahead});
    enter(thread, entry, kind);
}

/* An address that cannot exist faults at the branch itself, which must therefore be undone. */
COLD _Noreturn static void fault_at_branch(struct translated_thread *thread)
{
    const struct fragment *fragment = NULL;
    struct shape shape = {0};
    uint8_t bytes[LONGEST_INSTRUCTION];
    translated_thread_lock(thread);
    thread->destination = thread->pc;
    if (thread->miss_site < cache.code.used) {
        const struct point point = cache_find_point(cache.code.base + thread->miss_site, &fragment);
        thread->pc = fragment->start + point.offset;
        thread->base.counter.count -= fragment->counted;
        thread->pending = probes_effects_at(fragment, point);
        pages_are_resident(thread->pc);
        decode_at_pc(thread, bytes, &shape);
    }
    lock_release(&translate_lock);
    if (shape.kind == INSTRUCTION_INDIRECT_CALL)
        thread->registers[RSP] += sizeof(uintptr_t);
    if (shape.kind == INSTRUCTION_RETURN)
        thread->registers[RSP] -= decode_bytes_popped(&shape, bytes);
    routine_resume();
}

void dispatch_service(uintptr_t first, uintptr_t second, struct translated_thread *thread)
{
    probes_hand_over_log(thread);
    translate_client->serve(thread, first, second);
}

_Noreturn static void serve_and_return(struct translated_thread *thread)
{
    dispatch_service(thread->registers[RDI], thread->registers[RSI], thread);
    thread->pc = *(const uintptr_t *)thread->registers[RSP];
    thread->registers[RSP] += sizeof(uintptr_t);
    dispatch_continue(thread);
}

static void note_blocked_signals(struct translated_thread *thread)
{
    if (!thread->base.signals.held) {
        thread->base.signals.mask = thread->mask_on_entry;
        thread->base.signals.held = true;
    }
    thread->on_signal_stack = thread->registers[RSP] - (uintptr_t)thread->base.signal_stack.ss_sp <=
                              thread->base.signal_stack.ss_size;
}

static void start_handler(struct translated_thread *thread)
{
    if (thread->call_unreported)
        system_calls_finish_before_handler(thread);
    probes_take_back(thread);
    signals_wipe_entry(thread->signal_frame);
    probes_enter_handler(thread, thread->signal_frame);
    thread->signal_frame = NULL;
}

void dispatch(struct translated_thread *thread)
{
    thread->ahead = 0;
    if (thread->reason != REASON_EXIT)
        __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    if (thread->reason != REASON_SYSTEM_CALL_DONE && thread->reason != REASON_CONTINUE)
        probes_confirm(thread);
    if (thread->on_signal_stack)
        note_blocked_signals(thread);
    switch (thread->reason) {
    case REASON_EXIT:
        follow_exit(thread);
    case REASON_RETURN:
    case REASON_JUMP:
        thread->pc = thread->detail;
        if (UNLIKELY(!is_canonical(thread->pc)))
            fault_at_branch(thread);
        follow_indirect(thread, thread->reason == REASON_RETURN ? ENTRY_RETURN : ENTRY_PLAIN);
    case REASON_SERVE:
        serve_and_return(thread);
    case REASON_SYSTEM_CALL_DONE:
        system_calls_finish(thread);
        break;
    default:
        if (thread->signal_frame)
            start_handler(thread);
        else if (thread->write_faults.interception)
            write_faults_finish(thread);
    }
    dispatch_continue(thread);
}

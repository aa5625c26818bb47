#include "shim/record/profile/shadow_stack.h"

#include "shim/base/assert.h"
#include "shim/record/profile/usual_transfers.h"

enum {
    /* How far below its own slot a function's stack pointer is believed to be on the same stack. A
     * return without a frame is mostly a switch of stacks, and a jump mostly not. */
    REACH_OF_RETURN = 4096,
    REACH_OF_JUMP = 1 << 20,
    /* The instructions that a kill can take from the paths, and their share of all so far. */
    MOST_UNSETTLED = 1 << 24,
    UNSETTLED_SHARE = 128,
};

static inline struct node *in_scope(struct shadow_stack *stack, struct node *node)
{
    return LIKELY(node->scope == stack->scope) ? node
                                               : call_tree_move(&stack->tree, node, stack->scope);
}

/* Goes on in the function that made the call at `index`. */
static void return_from(struct shadow_stack *stack, size_t index)
{
    size_t last = index;
    while (last < stack->frames.top && stack->frames.items[last + 1].tail)
        last++;
    if (last < stack->frames.top)
        shadow_frames_park(&stack->frames, last);
    stack->current = in_scope(stack, stack->frames.items[index].caller);
    stack->frames.top = index - 1;
}

static bool leads_to(const struct shadow_frame *frame, uintptr_t target)
{
    const struct extent *const extent = &frame->caller->function->extent;
    return call_returns_to(frame->tag, target) ||
           (extent->is_function && extent_holds(extent, target) && target != extent->start);
}

/* A runtime such as Go's has copied the stack, and the call at `index` now has that slot. */
static void follow_moved_stack(struct shadow_stack *stack, size_t index, uintptr_t slot)
{
    const uintptr_t old_slot = stack->frames.items[index].slot;
    for (; index > 0 && stack->frames.items[index].slot >= old_slot; index--)
        stack->frames.items[index].slot += slot - old_slot;
}

/* The call whose caller goes on at `target` with its stack pointer just above `slot`, or 0. Pushed
 * arguments leave the call's own slot a little lower. A stack that has moved leaves only the return
 * address to go by. */
static size_t find_inexact_frame(struct shadow_stack *stack, uintptr_t slot, uintptr_t target)
{
    size_t nearest = 0;
    size_t moved = 0;
    for (size_t index = stack->frames.top; index > 0; index--) {
        const struct shadow_frame *const frame = &stack->frames.items[index];
        if (frame->tail || !leads_to(frame, target))
            continue;
        if (frame->caller->function->extent.is_function && slot - frame->slot < REACH_OF_JUMP &&
            (!nearest || frame->slot > stack->frames.items[nearest].slot))
            nearest = index;
        if (!moved && call_returns_to(frame->tag, target))
            moved = index;
    }
    if (!nearest && moved)
        follow_moved_stack(stack, moved, slot);
    return nearest ? nearest : moved;
}

static bool is_running(const struct shadow_stack *stack, uintptr_t address)
{
    const struct extent *const extent = &stack->current->function->extent;
    return extent->is_function && extent_holds(extent, address);
}

enum resumption { RESUMED_NOWHERE, RESUMED_AFTER_CALL, RESUMED_ELSEWHERE };

/* Finds the call that a return or a jump comes back from. A slot just below
 * the top one is in the running function's own frame, and so is not that of a call on this stack.
 */
static enum resumption resume(struct shadow_stack *stack, uintptr_t slot, uintptr_t target,
                              bool hidden)
{
    const bool in_own_frame = shadow_frames_top(&stack->frames)->slot - slot - 1 < REACH_OF_RETURN;
    size_t index = in_own_frame ? 0 : stack->frames.top;
    while (index > 0 &&
           (stack->frames.items[index].slot != slot || stack->frames.items[index].tail))
        index--;
    struct parked_frame *const parked =
        index ? NULL : shadow_frames_find_parked(&stack->frames, slot);
    if (parked &&
        (in_own_frame ? call_returns_to(parked->frame.tag, target) && !is_running(stack, target)
                      : hidden || leads_to(&parked->frame, target))) {
        shadow_frames_switch_to(&stack->frames, parked);
        index = stack->frames.top;
    }
    if (!index && !in_own_frame)
        index = find_inexact_frame(stack, slot, target);
    if (!index)
        return RESUMED_NOWHERE;
    const bool after_call = call_returns_to(stack->frames.items[index].tag, target);
    return_from(stack, index);
    return after_call ? RESUMED_AFTER_CALL : RESUMED_ELSEWHERE;
}

static void start_path(struct shadow_stack *stack, struct profiled_function *function,
                       uintptr_t target)
{
    stack->current = call_tree_enter(&stack->tree, stack->scope->root, function, false);
    stack->current->row->calls += target == function->entry && function->extent.is_function;
}

/* Whether the function is one of the present chain of tail calls. If so, goes back to it. */
static bool jump_back(struct shadow_stack *stack, const struct profiled_function *function)
{
    for (size_t index = stack->frames.top; stack->frames.items[index].tail; index--) {
        if (stack->frames.items[index].caller->function == function) {
            stack->current = in_scope(stack, stack->frames.items[index].caller);
            stack->frames.top = index - 1;
            return true;
        }
    }
    return false;
}

/* A function that is new to the path is in no chain of tail calls, so the same jump from the same
 * node always leads to the same node. So does any jump from a stub that was called. */
static void enter_by_jump(struct shadow_stack *stack, struct profiled_function *function,
                          uintptr_t target, bool is_sibling)
{
    const struct shadow_frame top = *shadow_frames_top(&stack->frames);
    struct node *const from = stack->current;
    struct node *const parent = is_sibling ? in_scope(stack, top.caller) : from;
    if (!is_sibling)
        shadow_frames_push(&stack->frames, top.slot, from, TRANSFER_JUMP, top.tail + 1);
    struct node *const to = stack->current = call_tree_enter(
        &stack->tree, parent, function, is_sibling ? top.tail : from->parent != NULL);
    const bool is_certain = function->hidden || (to->parent == parent && !to->traits.repeats) ||
                            (is_sibling && !from->traits.jumped && !top.tail);
    const bool is_call = target == function->entry && !function->hidden;
    if (is_certain && is_sibling == from->traits.forwards &&
        (!is_sibling || parent == from->parent))
        call_tree_add_edge(&stack->tree, from,
                           edge_key(is_call ? EDGE_TAIL_CALL : EDGE_JUMP, target), to);
}

/* A stub and the lazy resolver are left out of the path of the function that they lead to. A stub
 * goes to the resolver with two words pushed. */
static void tail_call(struct shadow_stack *stack, struct profiled_function *function,
                      const struct transfer *jump)
{
    const struct shadow_frame top = *shadow_frames_top(&stack->frames);
    const bool forwarded = stack->current->function->forwards && stack->frames.top;
    if (forwarded && jump->stack_pointer + 2 * sizeof(uintptr_t) == top.slot)
        function->forwards = true;
    if (!jump_back(stack, function) && (forwarded || !function->hidden))
        enter_by_jump(stack, function, jump->target, forwarded || top.tail == MOST_TAIL_CALLS);
    stack->current->row->calls += jump->target == function->entry && !function->hidden;
}

/* Code without an unwind entry is taken for one function as long as it is only jumped around in. */
static bool stays_in(const struct profiled_function *current, const struct profiled_function *next,
                     uintptr_t target)
{
    if (next->forwards && target == next->entry)
        return next == current;
    return current->extent.module == next->extent.module && extent_holds(&current->extent, target);
}

/* Whether a jump is known not to come back from a call. */
static bool is_within_frame(const struct shadow_stack *stack, const struct transfer *jump,
                            const struct profiled_function *function)
{
    const enum transfer_kind kind = transfer_kind(jump);
    return kind == TRANSFER_JUMP || kind == TRANSFER_FALL_THROUGH ||
           (kind != TRANSFER_RETURN &&
            (jump->stack_pointer == shadow_frames_top(&stack->frames)->slot || function->hidden ||
             stack->current->function->forwards));
}

/* Whether a transfer for which no call was found has come to a stack that was never seen. With no
 * frame to measure from, a jump to a function's start is taken for a tail call. */
static bool is_on_new_stack(const struct shadow_stack *stack, const struct transfer *jump,
                            const struct profiled_function *function)
{
    const bool is_return = transfer_kind(jump) == TRANSFER_RETURN;
    const struct profiled_function *const current = stack->current->function;
    const bool stays = stays_in(current, function, jump->target);
    if (stays && current->extent.is_function)
        return false;
    if (stack->frames.top)
        return shadow_frames_top(&stack->frames)->slot - jump->stack_pointer >
               (is_return ? REACH_OF_RETURN : REACH_OF_JUMP);
    return is_return || !(function->extent.is_function ? jump->target == function->entry : stays);
}

/* A new coroutine starts at its function's entry. One that starts elsewhere has run before, on
 * another thread or at another address, so the functions that it is inside are not known. */
static void note_lost_callers(void)
{
    static uint32_t noted_in_file;
    if (__atomic_exchange_n(&noted_in_file, definitions_file, __ATOMIC_RELAXED) != definitions_file)
        define_fact(TRACE_FACT_CALLERS_LOST, "1");
}

/* For a return or a jump of any kind. */
static void follow_jump(struct shadow_stack *stack, const struct transfer *jump)
{
    struct profiled_function *const function =
        functions_find(&stack->tree.functions, jump->target, false);
    if (!function) {
        rows_note_no_memory();
        return;
    }
    const uintptr_t slot =
        jump->stack_pointer - (transfer_kind(jump) == TRANSFER_RETURN ? 0 : sizeof(uintptr_t));
    const bool searched = !is_within_frame(stack, jump, function);
    const enum resumption resumption =
        searched ? resume(stack, slot, jump->target, function->hidden) : RESUMED_NOWHERE;
    if (searched && resumption == RESUMED_NOWHERE && is_on_new_stack(stack, jump, function)) {
        if (stack->frames.top && jump->target != function->entry)
            note_lost_callers();
        shadow_frames_park(&stack->frames, 0);
        start_path(stack, function, jump->target);
    } else if (resumption == RESUMED_ELSEWHERE && !function->extent.is_function &&
               !function->hidden && transfer_kind(jump) == TRANSFER_RETURN) {
        /* Nothing shows that this is still the caller. */
        start_path(stack, function, jump->target);
    } else if (!stays_in(stack->current->function, function, jump->target)) {
        tail_call(stack, function, jump);
    }
}

/* The outer frame is popped by the return from the signal, and the inner one by the handler's own.
 */
static void follow_signal(struct shadow_stack *stack, const struct transfer *signal)
{
    shadow_frames_push(&stack->frames, signal->stack_pointer, stack->current, signal->tag, 0);
    shadow_frames_push(&stack->frames, signal->stack_pointer - sizeof(uintptr_t),
                       stack->scope->root, signal->tag, 0);
    stack->current =
        call_tree_enter(&stack->tree, stack->scope->root,
                        functions_find(&stack->tree.functions, signal->target, true), false);
    stack->current->row->calls++;
}

static void follow_call(struct shadow_stack *stack, const struct transfer *call)
{
    struct node *const caller = stack->current;
    shadow_frames_push(&stack->frames, call->stack_pointer - sizeof(uintptr_t), caller, call->tag,
                       0);
    struct profiled_function *const function =
        functions_find(&stack->tree.functions, call->target, true);
    const bool is_call = function && !function->hidden;
    stack->current = call_tree_enter(&stack->tree, caller, function, false);
    stack->current->row->calls += is_call;
    call_tree_add_edge(&stack->tree, caller,
                       edge_key(is_call ? EDGE_CALL : EDGE_CALL_OF_HIDDEN, call->target),
                       stack->current);
}

static void charge_row(struct shadow_stack *stack, uint64_t count)
{
    ASSERT(count >= stack->charged);
    stack->current->row->count += count - stack->charged;
    stack->charged = count;
}

/* The count up to which the function that makes the transfer is charged. */
static uint64_t count_on_leaving(const struct transfer *transfer)
{
    return transfer_kind(transfer) == TRANSFER_CALL_PAST_STUB
               ? transfer->count - transfer_stub(transfer)->instruction_count
               : transfer->count;
}

static void follow_call_past_stub(struct shadow_stack *stack, const struct transfer *call)
{
    const struct import_stub *const stub = transfer_stub(call);
    follow_call(stack, &(struct transfer){stack->charged, call->stack_pointer, stub->start,
                                          transfer_call_tag(call)});
    charge_row(stack, call->count);
    follow_jump(stack, &(struct transfer){call->count, call->stack_pointer - sizeof(uintptr_t),
                                          stub->target, TRANSFER_INDIRECT_JUMP});
}

static void follow_unusual(struct shadow_stack *stack, const struct transfer *transfer)
{
    charge_row(stack, count_on_leaving(transfer));
    switch (transfer_kind(transfer)) {
    case TRANSFER_CALL:
        follow_call(stack, transfer);
        break;
    case TRANSFER_CALL_PAST_STUB:
        follow_call_past_stub(stack, transfer);
        break;
    case TRANSFER_SIGNAL:
        follow_signal(stack, transfer);
        break;
    case TRANSFER_SIGNAL_RETURN:
        resume(stack, transfer->stack_pointer, transfer->target, true);
        break;
    default:
        follow_jump(stack, transfer);
    }
    ASSERT(stack->frames.top < stack->frames.capacity && stack->current->parent != stack->current);
}

static void keep_tree_bounded(struct shadow_stack *stack)
{
    if (LIKELY(!call_tree_is_full(&stack->tree)))
        return;
    call_tree_keep(stack->current);
    shadow_frames_keep_nodes(&stack->frames);
    call_tree_prune(&stack->tree);
}

void shadow_stack_follow(struct shadow_stack *stack, const struct transfer *transfers, size_t count)
{
    const uint32_t generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    if (UNLIKELY(generation != stack->modules_generation ||
                 call_tree_has_too_many_edges(&stack->tree)))
        call_tree_forget_targets(&stack->tree);
    stack->modules_generation = generation;
    keep_tree_bounded(stack);

    const struct transfer *const end = transfers + count;
    const uint64_t unsettled = end[-1].count - stack->settled;
    const bool one_by_one = unsettled > UINT32_MAX;
    while (transfers != end) {
        if (UNLIKELY(one_by_one))
            charge_row(stack, count_on_leaving(transfers));
        const struct transfer *const last =
            transfers +
            shadow_frames_reserve(&stack->frames, one_by_one ? 1 : (size_t)(end - transfers));
        const struct transfer *const next = usual_transfers_follow(stack, transfers, last);
        const bool is_unusual = next != last || last == transfers;
        if (is_unusual)
            follow_unusual(stack, next);
        transfers = next + is_unusual;
    }
    if (unsettled > MOST_UNSETTLED || unsettled > stack->charged / UNSETTLED_SHARE)
        shadow_stack_settle(stack);
}

void shadow_stack_settle(struct shadow_stack *stack)
{
    call_tree_settle(&stack->tree);
    stack->settled = stack->charged;
}

void shadow_stack_change_scope(struct shadow_stack *stack, uint64_t count, struct scope *scope)
{
    charge_row(stack, count);
    shadow_stack_settle(stack);
    if (!call_tree_root(&stack->tree, scope))
        return;
    stack->scope = scope;
    stack->current = in_scope(stack, stack->current);
}

void shadow_stack_restart(struct shadow_stack *stack, struct scope *scope)
{
    call_tree_abandon_rows(&stack->tree);
    stack->charged = 0;
    shadow_stack_change_scope(stack, 0, scope);
}

bool shadow_stack_begin_thread(struct shadow_stack *stack, struct scope *scope)
{
    if (!call_tree_clear(&stack->tree))
        return false;
    stack->scope = scope;
    stack->charged = stack->settled = 0;
    stack->current = call_tree_root(&stack->tree, scope);
    return stack->current && shadow_frames_start(&stack->frames, stack->current);
}

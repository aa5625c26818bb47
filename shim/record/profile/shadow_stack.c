#include "shim/record/profile/shadow_stack.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"

enum {
    MOST_FRAMES = 1 << 22,
    MOST_TAIL_CALLS = 16,
    /* How far below its own slot a function's stack pointer is believed to be on the same stack. A
     * return without a frame is mostly a switch of stacks, and a jump mostly not. */
    REACH_OF_RETURN = 4096,
    REACH_OF_JUMP = 1 << 20,
};

struct parked_frame {
    struct shadow_frame frame;
    struct parked_frame *beneath;
    uint32_t parking; /* the same for frames that were parked together; 0 once it is back */
};

static struct shadow_frame *top_of(const struct shadow_stack *stack)
{
    return &stack->frames[stack->top];
}

static inline struct node *in_scope(struct shadow_stack *stack, struct node *node)
{
    return LIKELY(node->scope == stack->scope) ? node
                                               : call_tree_move(&stack->tree, node, stack->scope);
}

static inline bool returns_to(uint32_t tag, uintptr_t address)
{
    return tag == transfer_tag(TRANSFER_CALL, address);
}

/* Takes off the frames above `kept`. */
static void park(struct shadow_stack *stack, size_t kept)
{
    struct parked_frame *beneath = NULL;
    stack->parkings = stack->parkings % UINT32_MAX + 1;
    for (const struct shadow_frame *frame = stack->frames + kept + 1; frame <= top_of(stack);
         frame++) {
        struct pair_entry *const entry =
            pair_map_put(&stack->parked, pair_key(frame->slot), frame->tail);
        if (!entry || (!entry->pointer && !(entry->pointer = memory_keep(sizeof *beneath)))) {
            rows_note_no_memory();
            break;
        }
        struct parked_frame *const parked = entry->pointer;
        /* Two frames of one parking have the same slot if a call never returned. */
        if (parked->parking == stack->parkings)
            beneath = parked->beneath;
        *parked = (struct parked_frame){*frame, beneath, stack->parkings};
        beneath = parked;
    }
    stack->top = kept;
}

/* Calls that never return would fill any stack, so a full one is parked. */
static void make_room(struct shadow_stack *stack)
{
    if (stack->capacity == MOST_FRAMES || !MEMORY_DOUBLE(stack->frames, stack->capacity))
        park(stack, 0);
}

static void push(struct shadow_stack *stack, uintptr_t slot, struct node *caller, uint32_t tag,
                 uint32_t tail)
{
    if (stack->top + 1 == stack->capacity)
        make_room(stack);
    stack->frames[++stack->top] = (struct shadow_frame){slot, caller, caller->row, tag, tail};
}

/* Puts a parked frame and those beneath it in the place of the present ones. */
static void switch_to_parked(struct shadow_stack *stack, struct parked_frame *parked)
{
    const uint32_t parking = parked->parking;
    const size_t old_top = stack->top;
    size_t count = 0;
    for (const struct parked_frame *each = parked;
         each && each->parking == parking && count < MOST_FRAMES / 2; each = each->beneath)
        count++;
    while (old_top + count >= stack->capacity && MEMORY_DOUBLE(stack->frames, stack->capacity))
        continue;
    if (old_top + count >= stack->capacity)
        count = stack->capacity - 1 - old_top;
    /* They wait above the present frames, whose parking may overwrite them. */
    for (size_t index = count; index > 0; index--, parked = parked->beneath) {
        stack->frames[old_top + index] = parked->frame;
        parked->parking = 0;
    }
    park(stack, 0);
    for (size_t index = 1; index <= count; index++)
        stack->frames[index] = stack->frames[old_top + index];
    stack->top = count;
}

/* Goes on in the function that made the call at `index`. */
static void return_from(struct shadow_stack *stack, size_t index)
{
    size_t last = index;
    while (last < stack->top && stack->frames[last + 1].tail)
        last++;
    if (last < stack->top)
        park(stack, last);
    stack->current = in_scope(stack, stack->frames[index].caller);
    stack->top = index - 1;
}

static bool leads_to(const struct shadow_frame *frame, uintptr_t target)
{
    const struct extent *const extent = &frame->caller->function->extent;
    return returns_to(frame->tag, target) ||
           (extent->is_function && extent_holds(extent, target) && target != extent->start);
}

/* The call whose caller goes on at `target` with its stack pointer just above `slot`, or 0. Pushed
 * arguments leave the call's own slot a little lower. A runtime that moves stacks leaves only the
 * return address to go by. */
static size_t find_inexact_frame(const struct shadow_stack *stack, uintptr_t slot, uintptr_t target)
{
    size_t nearest = 0;
    size_t moved = 0;
    for (size_t index = stack->top; index > 0; index--) {
        const struct shadow_frame *const frame = &stack->frames[index];
        if (frame->tail || !leads_to(frame, target))
            continue;
        if (slot - frame->slot < REACH_OF_JUMP &&
            (!nearest || frame->slot > stack->frames[nearest].slot))
            nearest = index;
        if (!moved && returns_to(frame->tag, target))
            moved = index;
    }
    return nearest ? nearest : moved;
}

static bool is_running(const struct shadow_stack *stack, uintptr_t address)
{
    const struct extent *const extent = &stack->current->function->extent;
    return extent->is_function && extent_holds(extent, address);
}

/* Finds the call that a return or a jump comes back from. False if there is none. A slot just below
 * the top one is in the running function's own frame, and so is not that of a call on this stack.
 */
static bool resume(struct shadow_stack *stack, uintptr_t slot, uintptr_t target, bool hidden)
{
    const bool in_own_frame = top_of(stack)->slot - slot - 1 < REACH_OF_RETURN;
    size_t index = in_own_frame ? 0 : stack->top;
    while (index > 0 && (stack->frames[index].slot != slot || stack->frames[index].tail))
        index--;
    struct parked_frame *const parked =
        index ? NULL : pair_map_find(&stack->parked, pair_key(slot), 0);
    if (parked && parked->parking &&
        (in_own_frame ? returns_to(parked->frame.tag, target) && !is_running(stack, target)
                      : hidden || leads_to(&parked->frame, target))) {
        switch_to_parked(stack, parked);
        index = stack->top;
    }
    if (!index && !in_own_frame)
        index = find_inexact_frame(stack, slot, target);
    if (index)
        return_from(stack, index);
    return index;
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
    for (size_t index = stack->top; stack->frames[index].tail; index--) {
        if (stack->frames[index].caller->function == function) {
            stack->current = in_scope(stack, stack->frames[index].caller);
            stack->top = index - 1;
            return true;
        }
    }
    return false;
}

static void remember(struct shadow_stack *stack, const struct node *from, uintptr_t key,
                     uint32_t flags)
{
    *call_tree_shortcut(&stack->tree, from, key) =
        (struct shortcut){from, key | flags, stack->current, stack->current->row};
}

/* A stub and the lazy resolver are left out of the path of the function that they lead to. A stub
 * goes to the resolver with two words pushed. */
static void tail_call(struct shadow_stack *stack, struct profiled_function *function,
                      const struct transfer *jump)
{
    const struct shadow_frame top = *top_of(stack);
    struct node *const from = stack->current;
    const bool forwarded = from->function->forwards && stack->top;
    const bool is_call = jump->target == function->entry && !function->hidden;
    if (forwarded && jump->stack_pointer + 2 * sizeof(uintptr_t) == top.slot)
        function->forwards = true;
    if (!jump_back(stack, function) && (forwarded || !function->hidden)) {
        const bool is_sibling = forwarded || top.tail == MOST_TAIL_CALLS;
        struct node *const parent = is_sibling ? in_scope(stack, top.caller) : from;
        if (!is_sibling)
            push(stack, top.slot, from, 0, top.tail + 1);
        struct node *const to = stack->current = call_tree_enter(
            &stack->tree, parent, function, is_sibling ? top.tail : from->parent != NULL);
        /* A function that is new to the path is in no chain of tail calls, so the same jump leads
         * to the same node again. */
        if (is_sibling == from->function->forwards && (!is_sibling || parent == from->parent) &&
            (function->hidden || (to->parent == parent && !to->repeats)))
            remember(stack, from, shortcut_key(jump->target, true),
                     (is_call ? SHORTCUT_CALLS : 0) | (is_sibling ? SHORTCUT_SIBLING : 0));
    }
    stack->current->row->calls += is_call;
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
           (kind != TRANSFER_RETURN && (jump->stack_pointer == top_of(stack)->slot ||
                                        function->hidden || stack->current->function->forwards));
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
    if (stack->top)
        return top_of(stack)->slot - jump->stack_pointer >
               (is_return ? REACH_OF_RETURN : REACH_OF_JUMP);
    return is_return || !(function->extent.is_function ? jump->target == function->entry : stays);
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
    if (!is_within_frame(stack, jump, function) &&
        !resume(stack, slot, jump->target, function->hidden) &&
        is_on_new_stack(stack, jump, function)) {
        park(stack, 0);
        start_path(stack, function, jump->target);
    } else if (!stays_in(stack->current->function, function, jump->target)) {
        tail_call(stack, function, jump);
    }
}

/* The outer frame is popped by the return from the signal, and the inner one by the handler's own.
 */
static void follow_signal(struct shadow_stack *stack, const struct transfer *signal)
{
    push(stack, signal->stack_pointer, stack->current, signal->tag, 0);
    push(stack, signal->stack_pointer - sizeof(uintptr_t), stack->scope->root, signal->tag, 0);
    stack->current =
        call_tree_enter(&stack->tree, stack->scope->root,
                        functions_find(&stack->tree.functions, signal->target, true), false);
    stack->current->row->calls++;
}

static void follow_call(struct shadow_stack *stack, const struct transfer *call)
{
    struct node *const caller = stack->current;
    push(stack, call->stack_pointer - sizeof(uintptr_t), caller, call->tag, 0);
    struct profiled_function *const function =
        functions_find(&stack->tree.functions, call->target, true);
    const bool is_call = function && !function->hidden;
    stack->current = call_tree_enter(&stack->tree, caller, function, false);
    stack->current->row->calls += is_call;
    remember(stack, caller, shortcut_key(call->target, false), is_call ? SHORTCUT_CALLS : 0);
}

__attribute__((noinline)) static void follow_unusual(struct shadow_stack *stack,
                                                     const struct transfer *transfer)
{
    switch (transfer_kind(transfer)) {
    case TRANSFER_CALL:
        follow_call(stack, transfer);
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
    ASSERT(stack->top < stack->capacity && stack->current->parent != stack->current);
}

static void keep_tree_bounded(struct shadow_stack *stack)
{
    if (LIKELY(!call_tree_is_full(&stack->tree)))
        return;
    call_tree_keep(stack->current);
    for (size_t index = 0; index <= stack->top; index++)
        call_tree_keep(stack->frames[index].caller);
    for (size_t index = 0; index < stack->parked.capacity; index++) {
        const struct parked_frame *const parked = stack->parked.slots[index].pointer;
        if (parked && parked->parking)
            call_tree_keep(parked->frame.caller);
    }
    call_tree_prune(&stack->tree);
}

static inline struct shadow_frame *call_beneath(struct shadow_frame *frame)
{
    while (UNLIKELY(frame->tail))
        frame--;
    return frame;
}

/* The place that the functions below work on, which the compiler keeps in registers. The
 * quick ones return false, with nothing changed, if the transfer is not of the usual sort. */
struct place {
    struct node *current;
    struct trace_profile_row *row; /* of `current` */
    struct shadow_frame *top;
    const struct shadow_frame *last; /* that there is room for */
};

static inline void take_shortcut(struct place *place, const struct shortcut *shortcut)
{
    place->current = shortcut->to;
    place->row = shortcut->row;
    place->row->calls += shortcut->key & SHORTCUT_CALLS;
}

static inline bool call_quickly(const struct call_tree *tree, struct place *place,
                                const struct transfer *call)
{
    const uintptr_t key = shortcut_key(call->target, false);
    const struct shortcut *const known = call_tree_shortcut(tree, place->current, key);
    if (UNLIKELY(!shortcut_is(known, place->current, key) || place->top == place->last))
        return false;
    *++place->top = (struct shadow_frame){call->stack_pointer - sizeof(uintptr_t), place->current,
                                          place->row, call->tag, 0};
    take_shortcut(place, known);
    return true;
}

static inline bool return_quickly(const struct scope *scope, struct place *place,
                                  const struct transfer *transfer)
{
    struct shadow_frame *const call = call_beneath(place->top);
    if (UNLIKELY(call->slot != transfer->stack_pointer ||
                 !returns_to(call->tag, transfer->target) || call->caller->scope != scope))
        return false;
    place->current = call->caller;
    place->row = call->row;
    place->top = call - 1;
    return true;
}

static inline bool jump_quickly(const struct call_tree *tree, struct place *place,
                                const struct transfer *jump)
{
    struct node *const from = place->current;
    struct shadow_frame *const top = place->top;
    if (from->function->extent.is_function && extent_holds(&from->function->extent, jump->target))
        return true;
    const uintptr_t key = shortcut_key(jump->target, true);
    const struct shortcut *const known = call_tree_shortcut(tree, from, key);
    if (!shortcut_is(known, from, key) ||
        (jump->stack_pointer != top->slot && transfer_kind(jump) != TRANSFER_JUMP) ||
        (known->key & SHORTCUT_SIBLING ? top->caller != from->parent
                                       : top == place->last || top->tail == MOST_TAIL_CALLS))
        return false;
    if (!(known->key & SHORTCUT_SIBLING))
        *++place->top = (struct shadow_frame){top->slot, from, place->row, 0, top->tail + 1};
    take_shortcut(place, known);
    return true;
}

static inline struct place place_of(const struct shadow_stack *stack)
{
    return (struct place){stack->current, stack->current->row, top_of(stack),
                          stack->frames + stack->capacity - 1};
}

static inline void set_place(struct shadow_stack *stack, struct place place)
{
    stack->current = place.current;
    stack->top = (size_t)(place.top - stack->frames);
}

void shadow_stack_follow(struct shadow_stack *stack, const struct transfer *transfers, size_t count)
{
    const uint32_t generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    if (UNLIKELY(generation != stack->modules_generation))
        call_tree_forget_targets(&stack->tree);
    stack->modules_generation = generation;
    keep_tree_bounded(stack);

    struct place place = place_of(stack);
    uint64_t charged = stack->charged;
    for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        const enum transfer_kind kind = transfer_kind(transfer);
        ASSERT(transfer->count >= charged);
        place.row->count += transfer->count - charged;
        charged = transfer->count;
        if (LIKELY(kind == TRANSFER_CALL ? call_quickly(&stack->tree, &place, transfer)
                   : kind == TRANSFER_RETURN
                       ? return_quickly(stack->scope, &place, transfer)
                       : (kind == TRANSFER_JUMP || kind == TRANSFER_INDIRECT_JUMP) &&
                             jump_quickly(&stack->tree, &place, transfer)))
            continue;
        set_place(stack, place);
        follow_unusual(stack, transfer);
        place = place_of(stack);
    }
    set_place(stack, place);
    stack->charged = charged;
}

void shadow_stack_change_scope(struct shadow_stack *stack, uint64_t count, struct scope *scope)
{
    ASSERT(count >= stack->charged);
    stack->current->row->count += count - stack->charged;
    stack->charged = count;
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
    for (size_t index = 0; index < stack->parked.capacity; index++)
        if (stack->parked.slots[index].pointer)
            ((struct parked_frame *)stack->parked.slots[index].pointer)->parking = 0;
    stack->scope = scope;
    stack->charged = 0;
    stack->top = 0;
    if (!(stack->current = call_tree_root(&stack->tree, scope)) ||
        (!stack->capacity && !MEMORY_DOUBLE(stack->frames, stack->capacity)))
        return false;
    stack->frames[0] =
        (struct shadow_frame){UINTPTR_MAX, stack->current, stack->current->row, TRANSFER_RESUME, 0};
    return true;
}

#include "shim/record/profile/usual_transfers.h"

#include "shim/base/assert.h"

/* What the compiler keeps in registers. The functions that follow `next` return false, with
 * nothing changed, if it is not of the usual sort.
 *
 * A node is charged only when its function is left for good. While it calls another, what it is
 * owed waits in the call's frame. */
struct place {
    const struct transfer *next;
    const struct transfer *end;
    struct node *current;
    struct shadow_frame *top;
    uint64_t owed; /* the tally that is due to `current`, less the thread's count */
};

/* Where a transfer leads, and what it adds to the tally there. */
struct arrival {
    struct node *node; /* NULL if that is not known */
    uint64_t tally;
};

NOT_INLINED static struct arrival search_edges(struct call_tree *tree, struct node *from,
                                               uintptr_t counted, uintptr_t uncounted)
{
    struct node *const called = edges_find(tree->edges.items, &from->edges, counted);
    return called ? (struct arrival){called, TALLY_CALL}
                  : (struct arrival){edges_find(tree->edges.items, &from->edges, uncounted), 0};
}

/* Only an edge of the first kind counts as a call. */
static ALWAYS_INLINE struct arrival find_arrival(struct call_tree *tree, struct node *from,
                                                 uintptr_t target, enum edge_kind counted,
                                                 enum edge_kind uncounted)
{
    const uintptr_t key = edge_key(counted, target);
    const struct edge *edge = edges_own_slot(&from->edges, key);
    if (UNLIKELY(edge->key != key))
        edge = edges_probe(tree->edges.items, &from->edges.table, key, 0);
    if (UNLIKELY(edge->key != key))
        return search_edges(tree, from, key, edge_key(uncounted, target));
    if (!edge->to)
        __builtin_unreachable(); /* which spares the caller its test */
    return (struct arrival){edge->to, TALLY_CALL};
}

static ALWAYS_INLINE bool is_return_from(const struct transfer *transfer, uintptr_t slot,
                                         uint32_t tag)
{
    return transfer_kind(transfer) == TRANSFER_RETURN && LIKELY(transfer->stack_pointer == slot) &&
           LIKELY(call_returns_to(tag, transfer->target));
}

/* For a node that is entered and left while the current one waits. */
static ALWAYS_INLINE void charge_in_passing(struct shadow_stack *stack, struct place *place,
                                            struct arrival arrival, uint64_t count)
{
    call_tree_charge(&stack->tree, arrival.node, arrival.tally + count);
    place->owed -= count;
}

/* Half of all calls are followed by their own return. That is taken too, with no frame. */
static ALWAYS_INLINE void enter(struct shadow_stack *stack, struct place *place,
                                struct arrival callee, uint32_t tag)
{
    const struct transfer *const call = place->next;
    const uintptr_t slot = call->stack_pointer - sizeof(uintptr_t);
    const uint64_t count = call->count;
    if (LIKELY(call + 1 != place->end) && is_return_from(call + 1, slot, tag)) {
        charge_in_passing(stack, place, callee, (++place->next)->count - count);
        return;
    }
    struct shadow_frame *const frame = ++place->top;
    frame->slot = slot;
    frame->caller = place->current;
    frame->tag = tag;
    frame->tail = 0;
    frame->owes = true;
    frame->owed = place->owed + count;
    place->current = callee.node;
    place->owed = callee.tally - count;
}

static ALWAYS_INLINE bool follow_call(struct shadow_stack *stack, struct place *place)
{
    const struct arrival callee = find_arrival(&stack->tree, place->current, place->next->target,
                                               EDGE_CALL, EDGE_CALL_OF_HIDDEN);
    if (UNLIKELY(!callee.node))
        return false;
    enter(stack, place, callee, place->next->tag);
    return true;
}

static ALWAYS_INLINE bool follow_call_past_stub(struct shadow_stack *stack, struct place *place)
{
    const struct import_stub *const stub = transfer_stub(place->next);
    const struct arrival way =
        find_arrival(&stack->tree, place->current, stub->start, EDGE_CALL, EDGE_CALL_OF_HIDDEN);
    if (UNLIKELY(!way.node) || UNLIKELY(!way.node->traits.forwards) ||
        UNLIKELY(way.node->parent != place->current))
        return false;
    const struct arrival import =
        find_arrival(&stack->tree, way.node, stub->target, EDGE_TAIL_CALL, EDGE_JUMP);
    if (UNLIKELY(!import.node))
        return false;
    charge_in_passing(stack, place, way, stub->instruction_count);
    enter(stack, place, import, transfer_call_tag(place->next));
    return true;
}

static ALWAYS_INLINE bool follow_return(struct shadow_stack *stack, struct place *place)
{
    const struct transfer *const transfer = place->next;
    struct shadow_frame *call = place->top;
    for (; UNLIKELY(!call_returns_to(call->tag, transfer->target)); call--)
        if (!call->tail)
            return false;
    struct node *const caller = call->caller;
    if (UNLIKELY(call->slot != transfer->stack_pointer) || UNLIKELY(caller->scope != stack->scope))
        return false;
    const uint64_t count = transfer->count;
    call_tree_charge(&stack->tree, place->current, place->owed + count);
    place->current = caller;
    place->top = call - 1;
    place->owed = call->owed - count;
    return true;
}

static ALWAYS_INLINE bool follow_jump(struct shadow_stack *stack, struct place *place)
{
    const struct transfer *const jump = place->next;
    struct node *const from = place->current;
    const struct shadow_frame *const top = place->top;
    if (UNLIKELY(jump->stack_pointer != top->slot && transfer_kind(jump) == TRANSFER_INDIRECT_JUMP))
        return false;
    const struct arrival next =
        find_arrival(&stack->tree, from, jump->target, EDGE_TAIL_CALL, EDGE_JUMP);
    if (UNLIKELY(!next.node))
        return false;
    if (from->traits.forwards) {
        if (UNLIKELY(top->caller != from->parent) || UNLIKELY(top->tail && !from->traits.jumped))
            return false;
    } else {
        if (UNLIKELY(top->tail == MOST_TAIL_CALLS))
            return false;
        *++place->top = (struct shadow_frame){top->slot, from, TRANSFER_JUMP,
                                              .tail = (uint16_t)(top->tail + 1)};
    }
    const uint64_t count = jump->count;
    call_tree_charge(&stack->tree, from, place->owed + count);
    place->current = next.node;
    place->owed = next.tally - count;
    return true;
}

static ALWAYS_INLINE bool follow_other(struct shadow_stack *stack, struct place *place)
{
    return transfer_kind(place->next) == TRANSFER_CALL_PAST_STUB
               ? follow_call_past_stub(stack, place)
               : LIKELY(transfer_kind(place->next) <= TRANSFER_FALL_THROUGH) &&
                     follow_jump(stack, place);
}

static ALWAYS_INLINE bool moves_on(struct place *place, bool followed)
{
    ASSERT(place->next + 1 == place->end || place->next[1].count >= place->next->count);
    return LIKELY(followed) && LIKELY(++place->next != place->end);
}

/* Calls and returns come in runs, and a loop for each takes fewer branches than one for all. */
static ALWAYS_INLINE void follow_runs(struct shadow_stack *stack, struct place *place)
{
    for (;;) {
        while (transfer_kind(place->next) == TRANSFER_CALL)
            if (!moves_on(place, follow_call(stack, place)))
                return;
        if (transfer_kind(place->next) != TRANSFER_RETURN &&
            !moves_on(place, follow_other(stack, place)))
            return;
        while (transfer_kind(place->next) == TRANSFER_RETURN)
            if (!moves_on(place, follow_return(stack, place)))
                return;
    }
}

/* The frames that owe anything are the newest calls. */
static void pay_callers(struct call_tree *tree, struct shadow_frame *frame)
{
    for (; frame->owes || frame->tail; frame--) {
        call_tree_charge(tree, frame->caller, frame->owed);
        frame->owes = false;
        frame->owed = 0;
    }
}

/* Its speed varies by a fifth with where the loops lie in their cache lines. */
__attribute__((aligned(CACHE_LINE))) const struct transfer *
usual_transfers_follow(struct shadow_stack *stack, const struct transfer *first,
                       const struct transfer *end)
{
    struct place place = {first, end, stack->current, shadow_frames_top(&stack->frames),
                          -stack->charged};
    if (first != end)
        follow_runs(stack, &place);
    if (place.next == first)
        return first;
    ASSERT(place.next[-1].count >= stack->charged);
    stack->charged = place.next[-1].count;
    stack->current = place.current;
    stack->frames.top = (size_t)(place.top - stack->frames.items);
    call_tree_charge(&stack->tree, place.current, place.owed + stack->charged);
    pay_callers(&stack->tree, place.top);
    return place.next;
}

#include "shim/record/profile/usual_transfers.h"

#include "shim/base/assert.h"

/* What the compiler keeps in registers. The functions that take it return false, with nothing
 * changed, if the transfer is not of the usual sort.
 *
 * A node is charged only when its function is left for good. While it calls another, what it is
 * owed waits in the call's frame. */
struct place {
    struct node *current;
    struct shadow_frame *top;
    uint64_t owed; /* the tally that is due to `current`, less the thread's count */
};

/* Where a transfer leads, and what it adds to the tally there. */
struct arrival {
    struct node *node; /* NULL if that is not known */
    uint64_t tally;
};

__attribute__((noinline)) static struct arrival
search_edges(struct call_tree *tree, struct node *from, uintptr_t counted, uintptr_t uncounted)
{
    struct node *const called = edges_find(tree->edges.items, &from->edges, counted);
    return called ? (struct arrival){called, TALLY_CALL}
                  : (struct arrival){edges_find(tree->edges.items, &from->edges, uncounted), 0};
}

/* Only an edge of the first kind counts as a call. */
static inline struct arrival find_arrival(struct call_tree *tree, struct node *from,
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
        __builtin_unreachable();
    return (struct arrival){edge->to, TALLY_CALL};
}

static inline bool is_next(const struct transfer *transfer, const struct transfer *end,
                           enum transfer_kind kind, uintptr_t stack_pointer)
{
    return LIKELY(transfer + 1 != end) && transfer_kind(transfer + 1) == kind &&
           LIKELY(transfer[1].stack_pointer == stack_pointer);
}

/* Gives a node that was entered at `entry` all up to the next transfer, which leaves it. */
static inline void charge_in_passing(struct shadow_stack *stack, struct place *place,
                                     struct arrival arrival, const struct transfer *entry)
{
    const uint64_t self = entry[1].count - entry->count;
    call_tree_charge(&stack->tree, arrival.node, arrival.tally + self);
    place->owed -= self;
}

/* It also takes the jump of an import's stub. Half of all calls are then followed by their own
 * return, and need no frame. Leaves `next` at the last transfer that it has taken. */
static inline bool follow_call(struct shadow_stack *stack, struct place *place,
                               const struct transfer **next, const struct transfer *end)
{
    const struct transfer *const call = *next;
    const struct transfer *entry = call;
    const uintptr_t slot = call->stack_pointer - sizeof(uintptr_t);
    struct arrival callee =
        find_arrival(&stack->tree, place->current, call->target, EDGE_CALL, EDGE_CALL_OF_HIDDEN);
    if (UNLIKELY(!callee.node))
        return false;
    if (is_next(entry, end, TRANSFER_INDIRECT_JUMP, slot) && callee.node->traits.forwards &&
        LIKELY(callee.node->parent == place->current)) {
        const struct arrival import =
            find_arrival(&stack->tree, callee.node, entry[1].target, EDGE_TAIL_CALL, EDGE_JUMP);
        if (LIKELY(import.node)) {
            charge_in_passing(stack, place, callee, entry++);
            callee = import;
        }
    }
    if (is_next(entry, end, TRANSFER_RETURN, slot) &&
        LIKELY(transfer_tag(TRANSFER_CALL, entry[1].target) == call->tag)) {
        charge_in_passing(stack, place, callee, entry);
        *next = entry + 1;
        return true;
    }
    struct shadow_frame *const frame = ++place->top;
    const uint64_t count = entry->count;
    frame->slot = slot;
    frame->caller = place->current;
    frame->tag = call->tag;
    frame->tail = 0;
    frame->owes = true;
    frame->owed = place->owed + count;
    place->current = callee.node;
    place->owed = callee.tally - count;
    *next = entry;
    return true;
}

static inline bool follow_return(struct shadow_stack *stack, struct place *place,
                                 const struct transfer *transfer)
{
    struct shadow_frame *call = place->top;
    for (; UNLIKELY(!shadow_frame_returns_to(call, transfer->target)); call--)
        if (!call->tail)
            return false;
    struct node *const caller = call->caller;
    if (UNLIKELY(call->slot != transfer->stack_pointer) || UNLIKELY(caller->scope != stack->scope))
        return false;
    const uint64_t count = transfer->count;
    call_tree_charge(&stack->tree, place->current, place->owed + count);
    *place = (struct place){caller, call - 1, call->owed - count};
    return true;
}

static inline bool follow_jump(struct shadow_stack *stack, struct place *place,
                               const struct transfer *jump)
{
    struct node *const from = place->current;
    const struct shadow_frame *const top = place->top;
    if (UNLIKELY(jump->stack_pointer != top->slot && transfer_kind(jump) == TRANSFER_INDIRECT_JUMP))
        return false;
    const struct arrival next =
        find_arrival(&stack->tree, from, jump->target, EDGE_TAIL_CALL, EDGE_JUMP);
    if (UNLIKELY(!next.node))
        return false;
    if (from->traits.forwards) {
        if (UNLIKELY(top->caller != from->parent))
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

/* The frames that owe anything are the newest calls. */
static void pay_callers(struct call_tree *tree, struct shadow_frame *frame)
{
    for (; frame->owes || frame->tail; frame--) {
        call_tree_charge(tree, frame->caller, frame->owed);
        frame->owes = false;
        frame->owed = 0;
    }
}

/* Calls and returns come in runs, and a loop for each takes fewer branches than one for all. */
static inline const struct transfer *follow_runs(struct shadow_stack *stack, struct place *place,
                                                 const struct transfer *next,
                                                 const struct transfer *end)
{
    for (;;) {
        while (transfer_kind(next) == TRANSFER_CALL)
            if (UNLIKELY(!follow_call(stack, place, &next, end)) || UNLIKELY(++next == end))
                return next;
        if (transfer_kind(next) != TRANSFER_RETURN &&
            (UNLIKELY(transfer_kind(next) > TRANSFER_FALL_THROUGH) ||
             UNLIKELY(!follow_jump(stack, place, next)) || UNLIKELY(++next == end)))
            return next;
        while (transfer_kind(next) == TRANSFER_RETURN)
            if (UNLIKELY(!follow_return(stack, place, next)) || UNLIKELY(++next == end))
                return next;
    }
}

__attribute__((aligned(64))) const struct transfer *
usual_transfers_follow(struct shadow_stack *stack, const struct transfer *first,
                       const struct transfer *end)
{
    if (first == end)
        return first;
    struct place place = {stack->current, shadow_frames_top(&stack->frames), -stack->charged};
    const struct transfer *const next = follow_runs(stack, &place, first, end);
    if (next == first)
        return next;
    stack->charged = next[-1].count;
    stack->current = place.current;
    stack->frames.top = (size_t)(place.top - stack->frames.items);
    call_tree_charge(&stack->tree, place.current, place.owed + stack->charged);
    pay_callers(&stack->tree, place.top);
    return next;
}

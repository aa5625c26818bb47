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
    if (edge->key != key)
        edge = edges_probe(tree->edges.items, &from->edges.table, key, 0);
    if (UNLIKELY(edge->key != key))
        return search_edges(tree, from, key, edge_key(uncounted, target));
    if (!edge->to)
        __builtin_unreachable();
    return (struct arrival){edge->to, TALLY_CALL};
}

static inline bool follow_call(struct shadow_stack *stack, struct place *place,
                               const struct transfer *call)
{
    const struct arrival callee =
        find_arrival(&stack->tree, place->current, call->target, EDGE_CALL, EDGE_CALL_OF_HIDDEN);
    if (UNLIKELY(!callee.node))
        return false;
    const uint64_t count = call->count;
    *++place->top = (struct shadow_frame){call->stack_pointer - sizeof(uintptr_t), place->current,
                                          call->tag, .owes = true, .owed = place->owed + count};
    place->current = callee.node;
    place->owed = callee.tally - count;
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
    if (from->forwards) {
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

const struct transfer *usual_transfers_follow(struct shadow_stack *stack,
                                              const struct transfer *first,
                                              const struct transfer *end)
{
    struct place place = {stack->current, shadow_frames_top(&stack->frames), -stack->charged};
    const struct transfer *next = first;
    for (; LIKELY(next != end); next++) {
        const enum transfer_kind kind = transfer_kind(next);
        ASSERT(next->count >= (next == first ? stack->charged : next[-1].count));
        if (kind == TRANSFER_CALL ? UNLIKELY(!follow_call(stack, &place, next))
            : kind == TRANSFER_RETURN
                ? UNLIKELY(!follow_return(stack, &place, next))
                : UNLIKELY(kind > TRANSFER_FALL_THROUGH) ||
                      UNLIKELY(!follow_jump(stack, &place, next)))
            break;
    }
    if (next == first)
        return next;
    stack->charged = next[-1].count;
    stack->current = place.current;
    stack->frames.top = (size_t)(place.top - stack->frames.items);
    call_tree_charge(&stack->tree, place.current, place.owed + stack->charged);
    pay_callers(&stack->tree, place.top);
    return next;
}

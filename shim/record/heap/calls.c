#include "shim/record/heap/calls.h"

#include "shim/common/settings.h"
#include "shim/hook/hooks.h"
#include "shim/hook/open_call.h"
#include "shim/record/heap/order.h"

#include <string.h>

enum { LARGEST_RECORD = 1 + 8 * TRACE_MAX_NUMBER_SIZE };

bool heap_postponed;

static uint8_t listed_count;
static uint8_t added_count;
static const struct hook *added[TRACE_MAX_FUNCTIONS];

static void define_function(const struct hook *hook)
{
    DEFINE(TRACE_FUNCTION, NUMBER(hook->number), NUMBER(hook->allocator->role), TEXT(hook->symbol));
}

static void define_functions(void)
{
    listed_count = 0;
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++) {
        if (!(*hook)->allocator)
            continue;
        (*hook)->number = listed_count++;
        define_function(*hook);
    }
    for (size_t i = 0; i < added_count; i++)
        define_function(added[i]);
}

const struct hook *heap_add_function(const char *symbol, const struct allocator_function *function)
{
    const size_t size = strlen(symbol) + 1;
    struct hook *const hook =
        listed_count + added_count < TRACE_MAX_FUNCTIONS ? memory_keep(sizeof *hook + size) : NULL;
    if (!hook)
        return NULL;
    *hook = (struct hook){.symbol = memcpy(hook + 1, symbol, size),
                          .enter = heap_enter,
                          .leave = heap_leave,
                          .allocator = function,
                          .number = (uint8_t)(listed_count + added_count)};
    added[added_count++] = hook;
    define_function(hook);
    return hook;
}

const struct lifecycle heap_lifecycle = {.file_started = define_functions};

bool heap_is_hooked(void)
{
    return settings.hooks & HOOKS_ALLOC || settings.defuse & DEFUSE_ENVIRONMENT;
}

static inline uintptr_t argument(const struct call *call, uint8_t position)
{
    return call->arguments[position - 1];
}

NOT_INLINED static void enter_in_full(struct thread *thread, struct call *call)
{
    const struct allocator_function *const function = call->hook->allocator;
    /* Where munmap is not seen, this tells of a dlclose: the loader frees an object's description
     * just after unmapping it, and before it lets another be loaded in its place. */
    if (function->role == TRACE_ROLE_RELEASE && !thread->backend->sees_system_calls &&
        UNLIKELY(address_is_in_loader(call->return_address)))
        modules_check_for_unloading();
    if (open_call(thread, call) && function->block && settings.hooks & HOOKS_ALLOC)
        heap_order_touch(thread, argument(call, function->block));
}

/* The usual ways through these handlers call little, and so save few registers. */
void heap_enter(struct thread *thread, struct call *call)
{
    if (thread->open_call || heap_order_is_kept() || address_is_in_loader(call->return_address))
        enter_in_full(thread, call);
    else
        open_call(thread, call);
}

static inline uintptr_t new_block(const struct call *call)
{
    const struct allocator_function *const function = call->hook->allocator;
    const uint8_t destination = function->destination;
    if (UNLIKELY(function->in_place))
        return call->result >= argument(call, function->size) ? argument(call, function->block) : 0;
    if (LIKELY(!destination))
        return call->result;
    return (int32_t)call->result == 0 ? *(const uintptr_t *)argument(call, destination) : 0;
}

static inline uint64_t size_asked(const struct call *call)
{
    const struct allocator_function *const function = call->hook->allocator;
    uint64_t size = argument(call, function->size);
    if (function->count && __builtin_mul_overflow(size, argument(call, function->count), &size))
        return UINT64_MAX;
    return size;
}

/* Starts the record with the fields that every role has. NULL once recording has stopped. */
static ALWAYS_INLINE uint8_t *begin_record(struct thread *thread, const struct call *call,
                                           uintptr_t address)
{
    const struct intervals intervals =
        intervals_take(thread, instant_of_entry(call), instant_now(thread));
    uint8_t *at = stream_reserve(&thread->stream, LARGEST_RECORD);
    if (UNLIKELY(!at))
        return NULL;
    *at++ = call->hook->number;
    at = put_number(put_number(at, intervals.gap), intervals.inner);
    return put_address(at, &thread->stream.addresses, address);
}

NOT_INLINED static void record_release(struct thread *thread, const struct call *call)
{
    uint8_t *const end = begin_record(thread, call, argument(call, call->hook->allocator->block));
    if (LIKELY(end))
        stream_commit(&thread->stream, end);
}

NOT_INLINED static void record_allocation(struct thread *thread, const struct call *call)
{
    const struct allocator_function *const function = call->hook->allocator;
    const struct stack_place place = call_place(call);
    const uintptr_t block = new_block(call);
    const uint64_t size = size_asked(call);
    const uint32_t stack = stacks_capture(&thread->stacks, &place);
    heap_order_touch(thread, block);
    uint8_t *at = begin_record(thread, call, block);
    if (UNLIKELY(!at))
        return;
    at = put_number(put_number(at, size), stack);
    if (UNLIKELY(function->role == TRACE_ROLE_ALLOCATE_ALIGNED))
        at = put_number(at, argument(call, function->alignment));
    else if (UNLIKELY(function->role == TRACE_ROLE_RESIZE))
        at = put_address(at, &thread->stream.addresses, argument(call, function->block));
    stream_commit(&thread->stream, at);
}

static inline void record(struct thread *thread, const struct call *call)
{
    if (call->hook->allocator->role == TRACE_ROLE_RELEASE)
        record_release(thread, call);
    else
        record_allocation(thread, call);
}

COLD static void record_with_marked_part(struct thread *thread, const struct call *call)
{
    STREAM_WRITE(&thread->stream, TRACE_MARKED_PART, NUMBER(thread->recorded_count - call->count));
    record(thread, call);
}

void heap_leave(struct thread *thread, struct call *call)
{
    const bool no_call_since = thread->open_call == call;
    thread->open_call = NULL;
    if (UNLIKELY(!(settings.hooks & HOOKS_ALLOC) || heap_postponed || thread->stream.stopped))
        return;
    if (UNLIKELY(thread->recorded_count > call->count) && no_call_since)
        record_with_marked_part(thread, call);
    else
        record(thread, call);
}

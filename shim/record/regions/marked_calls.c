#include "shim/record/regions/marked_calls.h"

#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/hook/hooks.h"
#include "shim/record/regions/benchmark.h"
#include "shim/record/regions/markers.h"
#include "shim/record/regions/thunks.h"
#include "shim/trace/warning.h"

#include <sys/mman.h>
#include <unwind.h>

enum { MOST_OPEN_REGIONS = 1 << 24 };

/* Functions that tail-call each other have the same stack pointer, and end together. */
struct open_region {
    uintptr_t stack_pointer; /* the caller's, at the call */
    struct name *name;
    uintptr_t return_address; /* as the function finds it on its stack */
    bool stack_moves;
    uintptr_t delayed_thunk; /* not yet in the place of the return address */
};

static struct open_region *innermost(const struct thread *thread)
{
    const struct area *const open = &thread->open_regions;
    return open->used ? (struct open_region *)(open->base + open->used) - 1 : NULL;
}

static void record(struct thread *thread, enum trace_tag edge, struct name *name)
{
    if (!benchmark_follow_call(thread, edge, name))
        markers_record(thread, edge, name);
}

static void close_innermost(struct thread *thread)
{
    record(thread, TRACE_END, innermost(thread)->name);
    thread->open_regions.used -= sizeof(struct open_region);
}

void marked_calls_unwind(struct thread *thread, uintptr_t stack_pointer)
{
    while (innermost(thread) && innermost(thread)->stack_pointer <= stack_pointer)
        close_innermost(thread);
}

static void close_all(struct thread *thread)
{
    marked_calls_unwind(thread, UINTPTR_MAX);
}

const struct lifecycle marked_calls_lifecycle = {.thread_finishing = close_all};

static void warn_of_missed_call(const struct call *call)
{
    static bool warned;
    if (system_is_readable(call->return_address, 1) &&
        !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        trace_warn("some calls of marked functions, such as %s, are not regions: there are too "
                   "many places that call them; mark fewer",
                   call->hook->symbol);
}

/* An open region at this same depth has ended unseen, unless its function has just made a tail call
 * to this one. A jump from the function itself is a loop, or a part that the compiler split off. */
static bool begin(struct thread *thread, struct open_region region, bool by_jump)
{
    while (innermost(thread) && innermost(thread)->stack_pointer == region.stack_pointer &&
           !by_jump)
        close_innermost(thread);
    if (by_jump && innermost(thread) && innermost(thread)->name == region.name)
        return true;
    if (!thread->open_regions.base)
        area_open(&thread->open_regions, MOST_OPEN_REGIONS * sizeof region, PROT_READ | PROT_WRITE);
    struct open_region *const opened = area_take(&thread->open_regions, sizeof region);
    if (!opened)
        return false;
    *opened = region;
    record(thread, TRACE_BEGIN, region.name);
    return true;
}

/* Goroutines take turns on a thread, and one may be given the stack that another had. Go makes no
 * tail calls but in wrappers. */
bool marked_calls_begin(struct thread *thread, struct name *name, uintptr_t return_address,
                        uintptr_t stack_pointer, bool stack_moves)
{
    const struct open_region *const outer = innermost(thread);
    return begin(thread, (struct open_region){stack_pointer, name, return_address, stack_moves, 0},
                 outer && !stack_moves && outer->stack_pointer == stack_pointer &&
                     outer->return_address == return_address);
}

void marked_call_enter(struct thread *thread, struct call *call)
{
    const bool by_jump = is_thunk(call->return_address);
    const uintptr_t thunk = by_jump ? call->return_address : thunk_for(call->return_address);
    if (thunk &&
        begin(thread,
              (struct open_region){(uintptr_t)(call + 1), call->hook->name, thunk, false, 0},
              by_jump))
        call->return_address = thunk;
    else
        warn_of_missed_call(call);
}

/* dlopen and dlsym take their return address to say which module is calling, so it is the program's
 * own until they have read it. They may be marked themselves, or be a marked function's tail call.
 */
static void enter_loader_function(struct thread *thread, struct call *call)
{
    if (!is_thunk(call->return_address) || !innermost(thread) ||
        innermost(thread)->stack_pointer != (uintptr_t)(call + 1))
        return;
    innermost(thread)->delayed_thunk = call->return_address;
    call->return_address = thunk_resolve(call->return_address);
}

/* By the time that dlopen and dlsym call _dl_catch_exception they have read their return address,
 * so the thunk can take its place. Marked helpers may have opened regions since. */
static void enter_error_catcher(struct thread *thread, struct call *call)
{
    enum { MOST_HELPERS = 4 };
    (void)call;
    const size_t count = thread->open_regions.used / sizeof(struct open_region);
    for (size_t depth = 0; depth < count && depth <= MOST_HELPERS; depth++) {
        struct open_region *const region = innermost(thread) - depth;
        if (region->delayed_thunk)
            ((uintptr_t *)region->stack_pointer)[-1] = region->delayed_thunk;
        region->delayed_thunk = 0;
    }
}

/* `pc` is 0 if it is not known. */
static bool returns_to(const struct open_region *region, uintptr_t pc, uintptr_t stack_pointer)
{
    return (!pc || region->return_address == pc) &&
           (region->stack_moves || region->stack_pointer == stack_pointer);
}

/* A return that matches no open region is a second one from setjmp, or a coroutine's whose region
 * has ended with an outer one. */
void marked_calls_return(struct thread *thread, uintptr_t pc, uintptr_t stack_pointer)
{
    const struct open_region *const outermost = (struct open_region *)thread->open_regions.base;
    const struct open_region *region = innermost(thread);
    while (region && !returns_to(region, pc, stack_pointer))
        region = region == outermost ? NULL : region - 1;
    while (region && region != outermost && region[-1].stack_pointer == region->stack_pointer)
        region--;
    while (region && innermost(thread) && innermost(thread) >= region)
        close_innermost(thread);
}

static void enter_returning(struct thread *thread, struct call *call)
{
    marked_calls_return(thread, 0, (uintptr_t)(call + 1));
}

/* The personality routine of the thunks: an exception is passing a marked function's return. */
static void leave_unwinding(struct thread *thread, struct call *call)
{
    if (call->arguments[1] & _UA_CLEANUP_PHASE && innermost(thread))
        marked_calls_unwind(thread, innermost(thread)->stack_pointer);
    call->result = _URC_CONTINUE_UNWIND;
}

CALLBACK_HOOK(returning, .enter = enter_returning);
CALLBACK_HOOK(unwinding, .leave = leave_unwinding);

static void enter_longjmp(struct thread *thread, struct call *call)
{
    marked_calls_unwind(thread, thunks_stack_pointer_of_jump((const void *)call->arguments[0]));
}

static void watch(const struct link_map *object, const char *symbol, hook_handler *enter)
{
    const struct function function = function_exported_by(object, symbol);
    if (function.address)
        divert_with_copy(&function, &(struct hook){.symbol = symbol, .enter = enter}, HOOK_BEFORE);
}

void marked_calls_start(const struct link_map *loader)
{
    static const char *const loader_functions[] = {"dlopen", "dlmopen", "dlsym", "dlvsym"};
    const struct link_map *const libc = hooks_libc();
    stacks_return_resolver = thunk_resolve;
    hook_set_entry(&returning_hook, HOOK_BEFORE, THUNK_STEPS_BEFORE, THUNK_STEPS_AFTER);
    /* The other names of longjmp are aliases. */
    watch(libc, "longjmp", enter_longjmp);
    watch(libc, "__longjmp_chk", enter_longjmp);
    if (process.backend->mark)
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(loader_functions); i++)
        divert_in_libc(
            &(struct hook){.symbol = loader_functions[i], .enter = enter_loader_function});
    /* Which of the two is in use depends on the version of glibc. */
    watch(libc, "_dl_catch_exception", enter_error_catcher);
    watch(loader, "_dl_catch_exception", enter_error_catcher);
}

#include "shim/record/heap/own_allocator.h"

#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/divert.h"
#include "shim/divert/symbols.h"
#include "shim/hook/hooks.h"
#include "shim/record/heap/calls.h"
#include "shim/record/heap/prefixed.h"
#include "shim/trace/warning.h"

#include <string.h>

static uintptr_t diverted[TRACE_MAX_FUNCTIONS];
static size_t diverted_count;

/* Whether the function is one that has no hook yet. An alias is recorded under the name that came
 * first. */
static bool claim(const struct function *function)
{
    size_t known = 0;
    while (known < diverted_count && diverted[known] != function->address)
        known++;
    if (!function->address || known < diverted_count || diverted_count == ARRAY_LENGTH(diverted))
        return false;
    diverted[diverted_count++] = function->address;
    return true;
}

static void divert_once(const struct function *function, const struct hook *model)
{
    if (claim(function))
        divert_with_copy(function, model, HOOK_AROUND);
}

static void divert_prefixed(const char *symbol, const struct function *function,
                            const struct allocator_function *allocator)
{
    if (!claim(function))
        return;
    const struct hook *const model = heap_add_function(symbol, allocator);
    if (model)
        divert_with_copy(function, model, HOOK_AROUND);
    else
        trace_warn("calls of %s are not seen: there are too many allocator functions", symbol);
}

/* The object that the program's calls of a function bind to, the shim aside. */
static const struct link_map *find_definer(const char *symbol, bool only_before_shim)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const bool is_shim = address_is_in_shim((uintptr_t)object->l_ld);
        if (is_shim && only_before_shim)
            break;
        if (!is_shim && function_exported_by(object, symbol).address)
            return object;
    }
    return NULL;
}

static const struct hook *hook_named(const char *symbol)
{
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        if ((*hook)->allocator && strcmp((*hook)->symbol, symbol) == 0)
            return *hook;
    return NULL;
}

static bool is_further_function(const char *symbol)
{
    return (span_glob_matches(span_of("_Z[nd]*"), symbol) ||
            span_glob_matches(span_of("*allocx"), symbol)) &&
           hook_named(symbol);
}

static void divert_unexported(const char *symbol, const struct function *function, void *unused)
{
    (void)unused;
    divert_once(function, hook_named(symbol));
}

static bool is_libc_function(const char *symbol)
{
    const struct hook *const hook = hook_named(symbol);
    return hook && (hook->stub || span_glob_matches(span_of("*allocx"), symbol));
}

void own_allocator_start(void)
{
    const struct link_map *const allocator = find_definer("malloc", false);
    /* Without munmap to go by, `free` must be hooked to see a module go; see heap_enter. */
    if (!heap_is_hooked() && process.backend->sees_system_calls)
        return;
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++) {
        const bool is_exported = (*hook)->allocator && (*hook)->stub;
        const struct function function = function_exported_by(
            is_exported ? find_definer((*hook)->symbol, true) : NULL, (*hook)->symbol);
        divert_once(&function, *hook);
    }
    if (process.standalone && !allocator)
        symbols_visit(_r_debug.r_map, is_libc_function, divert_unexported, NULL);
    if (heap_is_hooked())
        prefixed_visit(divert_prefixed);
    if (process.standalone && !diverted_count && settings.hooks & HOOKS_ALLOC)
        trace_warn("no allocator calls are recorded in %s, a static program with no symbol malloc",
                   path_last_part(_r_debug.r_map->l_name));
    /* Operators that belong to no allocator are seen at malloc. */
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++) {
        const bool is_further = (*hook)->allocator && !(*hook)->stub;
        const struct function function =
            function_exported_by(is_further ? allocator : NULL, (*hook)->symbol);
        divert_once(&function, *hook);
    }
    /* An executable exports only what its libraries use. */
    if (allocator == _r_debug.r_map)
        symbols_visit(allocator, is_further_function, divert_unexported, NULL);
}

/* Calls through the shim's symbols then pass two hooks, of which the second is an inner call. */
void own_allocator_expect_deep_binding(const struct thread *thread)
{
    static bool done;
    if (!heap_is_hooked() || __atomic_exchange_n(&done, true, __ATOMIC_RELAXED))
        return;
    if (process.backend->patches_code && threads_have_other_than(thread)) {
        trace_warn(
            "the allocator calls of libraries opened with RTLD_DEEPBIND are not seen, since other "
            "threads were running when the first was opened; instructions:soft sees them");
        return;
    }
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++) {
        const struct function function =
            function_exported_by((*hook)->allocator ? hooks_libc() : NULL, (*hook)->symbol);
        divert_once(&function, *hook);
    }
}

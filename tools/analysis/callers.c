#include "tools/analysis/callers.h"

#include "tools/analysis/runtime_blocks.h"
#include "tools/base/message.h"
#include "tools/reader/symbols/functions.h"
#include "tools/reader/symbols/symbols.h"

/* clang-format off */
/* Each list holds the starts of names. */
static const char *const allocator_wrappers[] = {
    "operator new", "__rust_", "__rdl_", "__rustc::", "__rg_",
    "xmalloc", "xcalloc", "xrealloc", "xstrdup", "xstrndup", "xmemdup", "xnmalloc", "xzalloc",
    "g_malloc", "g_realloc", "g_try_malloc", "g_slice_alloc", "g_strdup",
    "PyMem_", "_PyMem_", "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc",
    "_PyObject_Malloc", "_PyObject_Calloc", "_PyObject_Realloc",
    "Perl_safesys", "sqlite3Malloc", "sqlite3Realloc", "sqlite3MemMalloc", "sqlite3MemRealloc",
    "sqlite3_malloc", "sqlite3_realloc", "sqlite3DbMalloc", "sqlite3DbRealloc",
    "CRYPTO_malloc", "CRYPTO_zalloc", "CRYPTO_realloc", "llvm::allocate_buffer", NULL};

static const char *const standard_scopes[] = {
    "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::", "smallvec::", "thin_vec::", NULL};

/* These may stand anywhere in a path. */
static const char *const standard_folders[] = {
    "/include/c++/", "/library/alloc/src/", "/library/core/src/", "/library/std/src/",
    "/hashbrown-", NULL};
/* clang-format on */

enum { DEEPEST_UNNAMED_WRAPPER = 2 };

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; text && *starts; starts++)
        if (string_after(text, *starts))
            return true;
    return false;
}

/* Rust names a trait's method `<Type as Trait>::method`. It is the type's, unless the type is a
 * generic parameter or a slice, and so has no path. */
static bool is_in_standard_scope(const char *function)
{
    if (*function != '<')
        return starts_with_any(function, standard_scopes);
    const char *const trait = strstr(function, " as ");
    const char *const path = strstr(function, "::");
    return starts_with_any(trait && path > trait ? trait + strlen(" as ") : function + 1,
                           standard_scopes);
}

static bool is_wrapper_location(const struct location *location)
{
    for (const char *const *folder = standard_folders; *folder; folder++)
        if (strstr(location->file, *folder))
            return true;
    return starts_with_any(location->function, allocator_wrappers) ||
           is_in_standard_scope(location->function);
}

/* Decided without debug information, which for libc takes longer to load than a report to make.
 * A stripped library's own allocator shows as frames with no name below a known wrapper. */
static bool is_wrapper_frame(const struct stack *stack, uint32_t depth)
{
    struct frame *const frame = stack->frames[depth];
    if (module_is_runtime(frame->key.module))
        return true;
    const char *function = frame_function(frame);
    if (function && strcmp(function, "_start") == 0)
        return true;
    for (uint32_t above = depth + 1;
         !function && above < MIN(stack->depth, depth + 1 + DEEPEST_UNNAMED_WRAPPER) &&
         stack->frames[above]->key.module == frame->key.module;
         above++)
        function = frame_function(stack->frames[above]);
    return starts_with_any(function, allocator_wrappers);
}

struct caller caller_of(const struct stack *stack)
{
    const char *wrapper = NULL;
    struct frame *skipped = NULL; /* if set, the wrapper is its function */
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        struct frame *const frame = stack->frames[depth];
        if (is_wrapper_frame(stack, depth)) {
            skipped = frame;
            continue;
        }
        const struct locations locations = frame_locations(frame);
        for (size_t index = 0; index < locations.count; index++) {
            const struct location *const location = &locations.items[index];
            if (!is_wrapper_location(location))
                return (struct caller){stack, frame, location, depth,
                                       skipped ? frame_function(skipped) : wrapper};
            wrapper = location->function;
            skipped = NULL;
        }
    }
    if (stack->depth == 0)
        return (struct caller){.stack = stack};
    return (struct caller){stack, stack->frames[0], frame_plain_location(stack->frames[0]), 0,
                           NULL};
}

const char *caller_function(const struct caller *caller)
{
    const struct stack *const stack = caller->stack;
    if (!caller->frame)
        return "(no stack)";
    if (caller->location->named)
        return location_title(caller->frame, caller->location);
    const struct module *const module = caller->frame->key.module;
    for (uint32_t depth = caller->depth + 1; depth < stack->depth; depth++) {
        const char *const function = frame_function(stack->frames[depth]);
        if (function && !is_wrapper_frame(stack, depth))
            return catalog_format(module->catalog, "? under %s", function);
    }
    return catalog_format(module->catalog, "? in %s",
                          *module->name ? module->name : "generated code");
}

/* With no line to tell them apart, the calls from one function are one site. */
static const char *place_of(const struct caller *caller)
{
    if (!caller->frame)
        return "";
    return caller->location->named && caller->location->line == 0
               ? module_stem(caller->frame->key.module)
               : location_text(caller->frame, caller->location);
}

static struct caller_key key_of(const struct site *site)
{
    const struct caller caller = caller_of(site->stack);
    return (struct caller_key){.function = caller_function(&caller),
                               .place = place_of(&caller),
                               .file = caller.frame ? caller.location->file : "",
                               .callee = caller.wrapper ? caller.wrapper : site->function->text};
}

/* Under the `zero` counter temporaries cost nothing, and their number decides. */
static int compare_weights(const struct cost *left_cost, const struct heap_use *left,
                           const struct cost *right_cost, const struct heap_use *right,
                           enum caller_order order)
{
    switch (order) {
    case CALLERS_BY_COUNT:
        return COMPARE(right_cost->count, left_cost->count);
    case CALLERS_BY_CALLS:
        return COMPARE(right_cost->calls, left_cost->calls);
    case CALLERS_BY_BYTES:
        return COMPARE(right_cost->bytes, left_cost->bytes);
    case CALLERS_BY_UNFREED:
        return COMPARE(right->unfreed.bytes, left->unfreed.bytes);
    case CALLERS_BY_LEAKED:
        return COMPARE(right->leaked.bytes, left->leaked.bytes);
    case CALLERS_BY_PEAK:
        return COMPARE(right->peak_bytes, left->peak_bytes);
    case CALLERS_BY_TEMPORARY:
        break;
    }
    return left->temporary_count != right->temporary_count
               ? COMPARE(right->temporary_count, left->temporary_count)
               : COMPARE(right->temporary_calls, left->temporary_calls);
}

static int compare_rows(const void *left_row, const void *right_row, void *wanted_order)
{
    const struct caller_row *const left = left_row;
    const struct caller_row *const right = right_row;
    const int order = compare_weights(&left->cost, &left->heap, &right->cost, &right->heap,
                                      *(enum caller_order *)wanted_order);
    if (order)
        return order;
    return left->cost.calls != right->cost.calls
               ? COMPARE(right->cost.calls, left->cost.calls)
               : COMPARE(left->heaviest->stack->index, right->heaviest->stack->index);
}

struct caller_rows caller_rows_build(const struct totals *totals, enum caller_order order)
{
    struct caller_rows rows = {0};
    struct caller_row *index = NULL;
    rows.items = NEW_ARRAY(rows.items, totals->site_count);
    for (size_t at = 0; at < totals->site_count; at++) {
        const struct site *const site = totals->sites[at];
        const struct caller_key key = key_of(site);
        struct caller_row *row;
        progress_show("Finding names", at, totals->site_count);
        HASH_FIND(hh, index, &key, sizeof key, row);
        if (!row) {
            row = &rows.items[rows.count++];
            *row = (struct caller_row){.key = key, .heaviest = site};
            HASH_ADD(hh, index, key, sizeof key, row);
        }
        cost_add(&row->cost, site->cost);
        heap_use_add(&row->heap, &site->blocks.use);
        if (compare_weights(&site->cost, &site->blocks.use, &row->heaviest->cost,
                            &row->heaviest->blocks.use, order) < 0)
            row->heaviest = site;
    }
    HASH_CLEAR(hh, index);
    qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &order);
    return rows;
}

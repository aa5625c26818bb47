#include "tools/analysis/callers.h"

#include "tools/base/message.h"
#include "tools/reader/symbols/functions.h"
#include "tools/reader/symbols/symbols.h"

/* clang-format off */
/* Each list holds the starts of names. */
static const char *const runtime_modules[] = {
    "libc.so", "libc-2.", "ld-linux", "ld-2.", "libstdc++", "libc++", "libgcc_s", "libstd-", NULL};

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
    if (starts_with_any(frame->key.module->name, runtime_modules))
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

static uint64_t weight(const struct caller_row *row, enum caller_order order)
{
    const uint64_t weights[] = {[CALLERS_BY_COUNT] = row->cost.count,
                                [CALLERS_BY_CALLS] = row->cost.calls,
                                [CALLERS_BY_BYTES] = row->cost.bytes,
                                [CALLERS_BY_UNFREED] = row->unfreed.bytes};
    return weights[order];
}

static int compare_rows(const void *left_row, const void *right_row, void *wanted_order)
{
    const struct caller_row *const left = left_row;
    const struct caller_row *const right = right_row;
    const enum caller_order order = *(enum caller_order *)wanted_order;
    if (weight(left, order) != weight(right, order))
        return COMPARE(weight(right, order), weight(left, order));
    return left->cost.calls != right->cost.calls
               ? COMPARE(right->cost.calls, left->cost.calls)
               : COMPARE(left->costliest->stack->index, right->costliest->stack->index);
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
            *row = (struct caller_row){.key = key, .costliest = site};
            HASH_ADD(hh, index, key, sizeof key, row);
        }
        cost_add(&row->cost, site->cost);
        unfreed_add(&row->unfreed, site->unfreed);
    }
    HASH_CLEAR(hh, index);
    qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &order);
    return rows;
}

#include "shim/record/regions/marking.h"

#include "shim/base/sorted.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/divert/symbols.h"
#include "shim/hook/hooks.h"
#include "shim/record/regions/benchmark.h"
#include "shim/record/regions/marked_calls.h"
#include "shim/record/regions/markers.h"
#include "shim/record/regions/patterns.h"
#include "shim/trace/warning.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_OBJECTS = 1 << 16, MOST_TWINS_NAMED = 3 };

struct match {
    uintptr_t address;
    size_t arrival;
    struct function function;
    struct name *name; /* NULL for a function of the harness */
    uint32_t roles;    /* a bit for each enum benchmark_role */
};

struct seen_object {
    const struct link_map *object;
    const void *dynamic;
};

/* All this runs at the start or under the loader's own lock. */
static size_t pattern_count;
static uint32_t pattern_roles[MOST_PATTERNS];           /* 0 for those of DETSHIM_MARKERS */
static struct sorted matches = SORTED_OF(struct match); /* of one object */
static struct {
    uintptr_t start;
    uintptr_t end;
} go_code; /* likewise */
static struct area seen_objects;
static const struct r_debug *loader_state;

static bool is_landmark(const char *symbol)
{
    return !strcmp(symbol, "runtime.text") || !strcmp(symbol, "runtime.etext") ||
           !strcmp(symbol, "_Unwind_SetIP");
}

static void note_landmark(const char *symbol, const struct function *function, void *unused)
{
    (void)unused;
    if (!strcmp(symbol, "runtime.text"))
        go_code.start = function->address;
    else if (!strcmp(symbol, "runtime.etext"))
        go_code.end = function->address;
    else if (process.backend->mark)
        process.backend->mark(function->address, MARK_CHOICE_OF_LANDING, NULL);
}

static bool is_go(const struct function *function)
{
    return function->address >= go_code.start && function->address < go_code.end;
}

static void add_match(const struct function *function, struct name *name, uint32_t roles)
{
    struct match *const match = sorted_append(&matches);
    if (match)
        *match = (struct match){function->address, matches.area.used, *function, name, roles};
}

/* Aliases share an address, and the first name is kept. */
static void settle_matches(void)
{
    struct match *const all = (struct match *)matches.area.base;
    size_t kept = 0;
    sorted_settle(&matches);
    for (size_t i = 0; i < matches.area.used / sizeof *all; i++)
        if (!kept || all[i].address != all[kept - 1].address)
            all[kept++] = all[i];
        else
            all[kept - 1].roles |= all[i].roles;
    matches.area.used = kept * sizeof *all;
}

/* Some symbols are reached with no return address on top of the stack: the parts that gcc, clang
 * and BOLT split off a function, and the places that libc makes a coroutine or a handler return to.
 */
static bool is_candidate(const char *symbol)
{
    static const char *const never_called[] = {"*.cold*", "*.warm*",         "*.__part.*",
                                               "*.eh",    "__start_context", "__restore_rt"};
    if (!patterns_might_match(symbol))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(never_called); i++)
        if (span_glob_matches(span_of(never_called[i]), symbol))
            return false;
    return true;
}

static void consider(const char *symbol, const struct function *function, void *unused)
{
    (void)unused;
    struct function_names names;
    names.symbol = symbol;
    names.of_go = is_go(function);
    function_names_derive(&names);
    for (size_t i = 0; i < pattern_count; i++) {
        if (!pattern_matches(i, &names))
            continue;
        if (pattern_roles[i]) {
            add_match(function, NULL, pattern_roles[i]);
            continue;
        }
        struct name *const name = markers_name(span_of(names.plain));
        if (!name)
            continue;
        const uint32_t id = name_id(name);
        DEFINE(TRACE_MARKER_MATCH, BYTES(pattern_text(i)), NUMBER(id));
        add_match(function, name, 0);
    }
}

/* Names in C that start with an underscore are a library's own second names. */
static bool could_be_twin(const char *symbol)
{
    return *symbol != '_' || string_after(symbol, "_Z") || string_after(symbol, "_R");
}

static void note_twin(const char *symbol, const struct function *function, void *argument)
{
    size_t *const count = argument;
    const struct match *const match = sorted_find(&matches, function->address);
    if (!match || match->roles || match->function.size != function->size)
        return;
    struct function_names names;
    names.symbol = symbol;
    names.of_go = is_go(function);
    function_names_derive(&names);
    if (strcmp(names.plain, markers_own_text(match->name)) != 0 && ++*count <= MOST_TWINS_NAMED)
        trace_warn("the region %s also counts the calls of %s, which shares its code. If the "
                   "compiler or the linker merged them, build without --icf, -fipa-icf or rustc's "
                   "merge-functions",
                   name_text(match->name), names.plain);
}

/* glibc has many second names, and no merged functions. */
static void warn_of_twins(const struct link_map *object)
{
    const char *const file = path_last_part(object->l_name);
    if (!matches.area.used || !*settings.markers || string_after(file, "libc.so") ||
        string_after(file, "libm.so"))
        return;
    size_t count = 0;
    symbols_visit(object, could_be_twin, note_twin, &count);
    if (count > MOST_TWINS_NAMED)
        trace_warn("%zu more functions share the code of a marked one", count - MOST_TWINS_NAMED);
}

/* Returns NULL, or why it cannot be done. */
static const char *mark(const struct match *match)
{
    const struct function *const function = &match->function;
    if (process.backend->mark)
        return process.backend->mark(function->address,
                                     is_go(function) ? MARK_GO_FUNCTION : MARK_FUNCTION,
                                     match->name)
                   ? NULL
                   : "there is no memory";
    if (is_go(function))
        return "Go cannot walk a stack with the shim's return address; use instructions:soft";
    if (string_after(markers_own_text(match->name), "Builtins_"))
        return "V8 copies its built-in functions and walks their stack; use instructions:soft";
    const struct hook model = {
        .symbol = name_text(match->name), .name = match->name, .enter = marked_call_enter};
    return divert_copy_quietly(function, &model, HOOK_BEFORE, &(struct hook *){NULL});
}

/* Patching goes from the top down, since the jump in a very short function may depend on the bytes
 * after it. A back end that marks keeps a sorted list, which grows best from the bottom up. */
static void mark_matches(void)
{
    struct match *const all = (struct match *)matches.area.base;
    const size_t count = matches.area.used / sizeof *all;
    const struct match *example = NULL;
    const char *problem = NULL;
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        struct match *const match = &all[process.backend->mark ? i : count - 1 - i];
        if (match->roles)
            match->name = benchmark_adopt(&match->function, match->roles);
        const char *const found = match->name ? mark(match) : NULL;
        if (found && !failures++) {
            example = match;
            problem = found;
        }
    }
    if (failures == 1)
        trace_warn("calls of %s are not seen: %s", name_text(example->name), problem);
    else if (failures)
        trace_warn("calls of %zu marked functions are not seen, such as %s: %s", failures,
                   name_text(example->name), problem);
}

static void mark_object(const struct link_map *object)
{
    if (address_is_in_shim((uintptr_t)object->l_ld) || address_is_in_loader(object->l_addr))
        return;
    matches.area.used = 0;
    go_code.start = go_code.end = UINTPTR_MAX;
    symbols_visit(object, is_landmark, note_landmark, NULL);
    symbols_visit(object, is_candidate, consider, NULL);
    settle_matches();
    warn_of_twins(object);
    mark_matches();
}

/* The loader adds to the end of its list and reports after each change. So the objects that were
 * seen and are still there come first, in the same order, and the rest are new. */
static void mark_new_objects(void)
{
    struct seen_object *const seen = (struct seen_object *)seen_objects.base;
    const size_t count = seen_objects.used / sizeof *seen;
    const struct link_map *object = loader_state->r_map;
    size_t kept = 0;
    for (size_t i = 0; object && i < count; i++) {
        if (seen[i].object != object || seen[i].dynamic != object->l_ld)
            continue;
        seen[kept++] = seen[i];
        object = object->l_next;
    }
    seen_objects.used = kept * sizeof *seen;
    for (; object && area_take(&seen_objects, sizeof *seen); object = object->l_next) {
        seen[kept++] = (struct seen_object){object, object->l_ld};
        mark_object(object);
    }
}

/* The loader calls this function for debuggers, after mapping and before any constructor. */
static void enter_debugger_notice(struct thread *thread, struct call *call)
{
    (void)thread, (void)call;
    if (loader_state->r_state == RT_CONSISTENT)
        mark_new_objects();
}

void marking_notice_objects(void)
{
    if (pattern_count)
        mark_new_objects();
}

static void add_patterns_of_harness(void)
{
    for (uint32_t role = 0; role < BENCHMARK_ROLES; role++) {
        const char *const list = settings.benchmark_plan.functions[role];
        for (size_t left = list ? patterns_add(list) : 0; left && pattern_count < MOST_PATTERNS;
             left--)
            pattern_roles[pattern_count++] = 1U << role;
    }
}

void marking_start(void)
{
    add_patterns_of_harness();
    pattern_count += settings.hooks & HOOKS_MARKER ? patterns_add(settings.markers) : 0;
    if (!pattern_count)
        return;
    if (pattern_count > MOST_PATTERNS) {
        pattern_count = MOST_PATTERNS;
        trace_warn("only the first %zu patterns of DETSHIM_MARKERS are used; join some with *",
                   pattern_count);
    }
    area_open(&seen_objects, MOST_OBJECTS * sizeof(struct seen_object), PROT_READ | PROT_WRITE);
    if (!_r_debug.r_ldbase) {
        loader_state = &_r_debug;
        marked_calls_start(NULL);
        mark_new_objects();
        return;
    }
    /* The name _r_debug may mean a stale copy in the executable. */
    const struct link_map *loader = _r_debug.r_map;
    while (loader->l_addr != _r_debug.r_ldbase) /* on arm64 the vDSO lies within its bounds */
        loader = loader->l_next;
    const struct elf_object elf = module_object(loader);
    loader_state = (const struct r_debug *)elf_find_address(&elf, "_r_debug");
    marked_calls_start(loader);
    mark_new_objects();
    const struct function notice = function_exported_by(loader, "_dl_debug_state");
    divert_with_copy(&notice, &(struct hook){.symbol = "dlopen", .enter = enter_debugger_notice},
                     HOOK_BEFORE);
}

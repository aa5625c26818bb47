#include "shim/record/heap/prefixed.h"

#include "shim/common/system.h"
#include "shim/divert/symbols.h"
#include "shim/record/heap/calls.h"

#include <string.h>

#define ALLOCATE(...)                                                                              \
    {                                                                                              \
        TRACE_ROLE_ALLOCATE, __VA_ARGS__                                                           \
    }
#define ALIGNED(...)                                                                               \
    {                                                                                              \
        TRACE_ROLE_ALLOCATE_ALIGNED, __VA_ARGS__                                                   \
    }
#define RESIZE(...)                                                                                \
    {                                                                                              \
        TRACE_ROLE_RESIZE, __VA_ARGS__                                                             \
    }
#define RELEASE                                                                                    \
    {                                                                                              \
        TRACE_ROLE_RELEASE, .block = 1                                                             \
    }

static const char *const prefixes[] = {"mi_", "_rjem_", "je_", "tc_"};

/* What follows a prefix. Of several names for one function, the first is used. */
static const struct {
    const char *name;
    struct allocator_function allocator;
} suffixes[] = {
    {"malloc", ALLOCATE(.size = 1)},
    {"free", RELEASE},
    {"calloc", ALLOCATE(.count = 1, .size = 2)},
    {"realloc", RESIZE(.block = 1, .size = 2)},
    {"reallocarray", RESIZE(.block = 1, .count = 2, .size = 3)},
    {"posix_memalign", ALIGNED(.destination = 1, .alignment = 2, .size = 3)},
    {"aligned_alloc", ALIGNED(.alignment = 1, .size = 2)},
    {"memalign", ALIGNED(.alignment = 1, .size = 2)},
    {"valloc", ALLOCATE(.size = 1)},
    {"pvalloc", ALLOCATE(.size = 1)},
    {"cfree", RELEASE},
    {"free_sized", RELEASE},
    /* jemalloc. */
    {"mallocx", ALLOCATE(.size = 1)},
    {"rallocx", RESIZE(.block = 1, .size = 2)},
    {"xallocx", RESIZE(.block = 1, .size = 2, .in_place = true)},
    {"dallocx", RELEASE},
    {"sdallocx", RELEASE},
    /* mimalloc. Its further functions call these. */
    {"zalloc", ALLOCATE(.size = 1)},
    {"malloc_small", ALLOCATE(.size = 1)},
    {"zalloc_small", ALLOCATE(.size = 1)},
    {"mallocn", ALLOCATE(.count = 1, .size = 2)},
    {"malloc_aligned", ALIGNED(.size = 1, .alignment = 2)},
    {"zalloc_aligned", ALIGNED(.size = 1, .alignment = 2)},
    {"calloc_aligned", ALIGNED(.count = 1, .size = 2, .alignment = 3)},
    {"realloc_aligned", RESIZE(.block = 1, .size = 2)},
    {"reallocn", RESIZE(.block = 1, .count = 2, .size = 3)},
    {"rezalloc", RESIZE(.block = 1, .size = 2)},
    {"rezalloc_aligned", RESIZE(.block = 1, .size = 2)},
    {"recalloc", RESIZE(.block = 1, .count = 2, .size = 3)},
    {"expand", RESIZE(.block = 1, .size = 2)},
    {"free_size", RELEASE},
    {"free_aligned", RELEASE},
    {"free_size_aligned", RELEASE},
    {"heap_malloc", ALLOCATE(.size = 2)},
    {"heap_zalloc", ALLOCATE(.size = 2)},
    {"heap_malloc_small", ALLOCATE(.size = 2)},
    {"heap_calloc", ALLOCATE(.count = 2, .size = 3)},
    {"heap_mallocn", ALLOCATE(.count = 2, .size = 3)},
    {"heap_malloc_aligned", ALIGNED(.size = 2, .alignment = 3)},
    {"heap_zalloc_aligned", ALIGNED(.size = 2, .alignment = 3)},
    {"heap_realloc", RESIZE(.block = 2, .size = 3)},
    {"heap_realloc_aligned", RESIZE(.block = 2, .size = 3)},
    /* mimalloc and tcmalloc, for C++. */
    {"new", ALLOCATE(.size = 1)},
    {"newarray", ALLOCATE(.size = 1)},
    {"new_n", ALLOCATE(.count = 1, .size = 2)},
    {"new_nothrow", ALLOCATE(.size = 1)},
    {"new_aligned", ALIGNED(.size = 1, .alignment = 2)},
    {"delete", RELEASE},
    {"deletearray", RELEASE},
    {"delete_sized", RELEASE},
};

enum { PREFIXES = ARRAY_LENGTH(prefixes), SUFFIXES = ARRAY_LENGTH(suffixes), LONGEST_SYMBOL = 32 };

/* In the executable. */
static struct function linked[PREFIXES][SUFFIXES] SPARSE;

static struct function *slot_of(const char *symbol)
{
    for (size_t prefix = 0; prefix < PREFIXES; prefix++) {
        const char *const rest =
            *symbol == *prefixes[prefix] ? string_after(symbol, prefixes[prefix]) : NULL;
        for (size_t suffix = 0; rest && suffix < SUFFIXES; suffix++)
            if (strcmp(rest, suffixes[suffix].name) == 0)
                return &linked[prefix][suffix];
    }
    return NULL;
}

static bool is_wanted(const char *symbol)
{
    return slot_of(symbol);
}

static void note_linked(const char *symbol, const struct function *function, void *unused)
{
    (void)unused;
    *slot_of(symbol) = *function;
}

static struct function find(const struct link_map *object, size_t prefix, size_t suffix,
                            char symbol[LONGEST_SYMBOL])
{
    struct text text = text_in(symbol, LONGEST_SYMBOL);
    text_append(&text, prefixes[prefix]);
    text_append(&text, suffixes[suffix].name);
    return object == _r_debug.r_map ? linked[prefix][suffix] : function_exported_by(object, symbol);
}

/* The prefixes are short, and other code may have a `tc_free` or an `mi_new` of its own. An
 * allocator has a release, and a function with `alloc` in its name. A library exports them all,
 * while a linker may have dropped those that the executable does not use. */
static bool has_allocator(const struct link_map *object, size_t prefix)
{
    char symbol[LONGEST_SYMBOL];
    bool releases = false;
    bool allocates = false;
    if (object != _r_debug.r_map)
        return find(object, prefix, 0, symbol).address && find(object, prefix, 1, symbol).address;
    for (size_t suffix = 0; suffix < SUFFIXES; suffix++) {
        if (!linked[prefix][suffix].address)
            continue;
        if (suffixes[suffix].allocator.role == TRACE_ROLE_RELEASE)
            releases = true;
        else
            allocates |= span_glob_matches(span_of("*alloc*"), suffixes[suffix].name);
    }
    return releases && allocates;
}

static void visit_family(const struct link_map *object, size_t prefix, prefixed_visitor *visitor)
{
    for (size_t suffix = 0; suffix < SUFFIXES; suffix++) {
        char symbol[LONGEST_SYMBOL];
        const struct function function = find(object, prefix, suffix, symbol);
        if (function.address)
            visitor(symbol, &function, &suffixes[suffix].allocator);
    }
}

void prefixed_visit(prefixed_visitor *visitor)
{
    symbols_visit(_r_debug.r_map, is_wanted, note_linked, NULL);
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        for (size_t prefix = 0; prefix < PREFIXES; prefix++)
            if (has_allocator(object, prefix))
                visit_family(object, prefix, visitor);
}

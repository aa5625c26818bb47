#include "shim/record/profile/scopes.h"

#include "shim/base/memory.h"
#include "shim/record/profile/rows.h"

static uint32_t last_id; /* under definitions_lock */

void scopes_restart(void)
{
    last_id = 0;
}

static struct scope *define_scope(const struct scopes *scopes, struct scope *outer,
                                  struct name *region)
{
    struct scope *const scope = memory_keep(sizeof *scope);
    if (!scope)
        return NULL;
    *scope = (struct scope){.outer = outer, .region = region};
    const uint32_t name = name_id(region);
    lock_take(&definitions_lock);
    if (STREAM_WRITE(&definitions, TRACE_SCOPE, NUMBER(scopes->stream),
                     NUMBER(outer ? outer->id : 0), NUMBER(name)))
        scope->id = ++last_id;
    lock_release(&definitions_lock);
    return scope;
}

bool scopes_begin_thread(struct scopes *scopes, uint32_t stream)
{
    scopes->stream = stream;
    scopes->depth = 0;
    pair_map_clear(&scopes->inner);
    return (scopes->current = define_scope(scopes, NULL, NULL));
}

/* A region that is open already leaves the set as it is, so recursion makes no new scopes. */
static struct scope *scope_with(struct scopes *scopes, struct name *region)
{
    struct pair_entry *const entry =
        pair_map_put(&scopes->inner, (uintptr_t)scopes->current, (uintptr_t)region);
    if (!entry || entry->pointer)
        return entry ? entry->pointer : NULL;
    const struct scope *open = scopes->current;
    while (open->outer && open->region != region)
        open = open->outer;
    return entry->pointer =
               open->outer ? scopes->current : define_scope(scopes, scopes->current, region);
}

static void begin(struct scopes *scopes, struct name *region)
{
    struct scope *const inner = scope_with(scopes, region);
    if (!inner ||
        (scopes->depth == scopes->capacity && !MEMORY_DOUBLE(scopes->open, scopes->capacity))) {
        rows_note_no_memory();
        return;
    }
    scopes->open[scopes->depth++] = (struct open_scope){region, scopes->current};
    scopes->current = inner;
}

static void end(struct scopes *scopes, const struct name *region)
{
    for (size_t depth = scopes->depth; depth-- > 0;) {
        if (scopes->open[depth].region == region) {
            scopes->current = scopes->open[depth].before;
            scopes->depth = depth;
            return;
        }
    }
}

void scopes_follow(struct scopes *scopes, enum trace_tag edge, struct name *region)
{
    if (edge == TRACE_BEGIN)
        begin(scopes, region);
    else if (edge == TRACE_END)
        end(scopes, region);
}

#include "tools/analysis/call_paths.h"

static const struct named_code *code_of(struct call_paths *paths, struct named_code code)
{
    const struct location *const location = &code.location;
    const struct id_key key = {{(uintptr_t)location->function, (uintptr_t)location->file,
                                location->line, (uintptr_t)code.module}};
    uint64_t id;
    if (ids_add(&paths->code_ids, key, &id))
        pool_keep(&paths->codes, xmemdup(&code, sizeof code, sizeof code));
    return paths->codes.blocks[id - 1];
}

/* The skips are those of a skew-binary list: two equal skips in a row join into one. */
const struct call_path *call_paths_extend(struct call_paths *paths, const struct call_path *caller,
                                          struct named_code code)
{
    const struct named_code *const kept = code_of(paths, code);
    uint64_t id;
    if (!ids_add(&paths->path_ids, (struct id_key){{(uintptr_t)caller, (uintptr_t)kept}}, &id))
        return paths->paths.blocks[id - 1];
    struct call_path *const path = pool_zeroed(&paths->paths, sizeof *path);
    *path =
        (struct call_path){kept, caller, caller ? caller : path, caller ? caller->depth + 1 : 1};
    if (caller &&
        caller->depth - caller->skip->depth == caller->skip->depth - caller->skip->skip->depth)
        path->skip = caller->skip->skip;
    return path;
}

void call_paths_free(struct call_paths *paths)
{
    ids_free(&paths->code_ids);
    ids_free(&paths->path_ids);
    pool_free(&paths->codes);
    pool_free(&paths->paths);
}

const struct call_path *call_path_ancestor(const struct call_path *path, uint32_t depth)
{
    while (path->depth > depth)
        path = path->skip->depth >= depth ? path->skip : path->caller;
    return path;
}

#include "tools/analysis/ending.h"

const struct image *ending_of_first_process(const struct run *run)
{
    const struct image *last = run->images[0];
    for (size_t index = 1; index < run->image_count; index++) {
        const struct trace_header *const header = &run->images[index]->header;
        if (last->header.ending == TRACE_ENDING_EXEC && header->pid == last->header.pid &&
            header->identity.origin == TRACE_ORIGIN_EXEC)
            last = run->images[index];
    }
    return last;
}

bool ending_has_status(const struct image *image)
{
    return image->header.ending == TRACE_ENDING_EXIT ||
           image->header.ending == TRACE_ENDING_IMMEDIATE_EXIT;
}

const char *ending_name(const struct image *image)
{
    static const char *const names[] = {
        [TRACE_ENDING_NONE] = "abrupt",
        [TRACE_ENDING_EXIT] = "exit",
        [TRACE_ENDING_IMMEDIATE_EXIT] = "_exit",
        [TRACE_ENDING_EXEC] = "exec",
        [TRACE_ENDING_EXEC_UNFOLLOWED] = "exec-unfollowed",
    };
    return names[image->header.ending];
}

const char *ending_text(const struct image *image)
{
    const struct trace_header *const header = &image->header;
    if (header->ending == TRACE_ENDING_NONE)
        return ending_name(image);
    if (ending_has_status(image))
        return catalog_format(image->catalog, "%s(%u)%s", ending_name(image),
                              header->exit_status & 0xff,
                              header->ending == TRACE_ENDING_EXIT ? "" : ", abrupt");
    return catalog_format(image->catalog, "exec %s%s", path_last_part(header->exec_path),
                          header->ending == TRACE_ENDING_EXEC ? "" : ", not followed");
}

const char *ending_outcome(const struct image *image)
{
    if (ending_has_status(image))
        return catalog_format(image->catalog, "exit status %u", image->header.exit_status & 0xff);
    return image->header.ending == TRACE_ENDING_NONE ? "no exit status (killed or crashed)"
                                                     : ending_text(image);
}
